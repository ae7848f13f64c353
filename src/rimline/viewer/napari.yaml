name: rimline
display_name: rimline
categories: [Segmentation, Annotation, Measurement]
contributions:
  commands:
    - id: rimline.panel
      title: Click to outline
      python_name: rimline.viewer.panel:Panel
    - id: rimline.read
      title: Read an image with its spacing and axes
      python_name: rimline.viewer.layers:get_reader
  widgets:
    - command: rimline.panel
      display_name: Click to outline
  readers:
    - command: rimline.read
      filename_patterns: ["*.dcm", "*.nii", "*.nii.gz", "*.nrrd", "*.tif", "*.tiff"]
      accepts_directories: true
