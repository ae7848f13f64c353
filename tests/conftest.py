from hypothesis import HealthCheck, settings

# Seeded and quick; no deadline, since the first example may compile a kernel.
settings.register_profile(
    "seeded", derandomize=True, max_examples=25, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
