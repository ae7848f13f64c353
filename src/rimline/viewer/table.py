"""The table of objects."""

from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem

from rimline.viewer.items import Item
from rimline.viewer.places import describe
from rimline.viewer.session import Session

_COLUMNS = ("kind", "where", "size", "status")


class ObjectTable(QTableWidget):
    """One row for each item. Only the rows that changed are written again."""

    def __init__(self) -> None:
        super().__init__(0, len(_COLUMNS))
        self._items: tuple[Item, ...] = ()
        self.setHorizontalHeaderLabels(_COLUMNS)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the canvas
        self.setWordWrap(False)
        self.horizontalHeader().setStretchLastSection(True)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() * 3 // 2)

    def show_session(self, session: Session | None) -> None:
        items, selected = session.state if session else ((), None)
        self.setRowCount(len(items))
        for row, item in enumerate(items):
            if session and self._items[row : row + 1] != (item,):
                self._write(row, item, (item.kind, describe(session.image, item.place), item.size, item.result.status))
        self._items = items
        self.setColumnHidden(_COLUMNS.index("where"), all(at is None for one in items for at in one.place.index))
        if selected is None:
            self.clearSelection()
        else:
            self.selectRow(selected)
            self.scrollTo(self.model().index(selected, 0))

    def _write(self, row: int, item: Item, texts: Any) -> None:
        for column, text in enumerate(texts):
            cell = QTableWidgetItem(text)
            if column == 0 and item.kind != "classes":
                cell.setData(Qt.ItemDataRole.DecorationRole, QColor(item.colour))
            self.setItem(row, column, cell)
            wanted = self.sizeHintForIndex(self.model().index(row, column)).width() + self.fontMetrics().height()
            self.setColumnWidth(column, max(wanted, self.columnWidth(column) if row else 0))
