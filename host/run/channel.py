"""A queue between two threads, bounded in bytes, that either side can close."""

import threading
from collections import deque
from collections.abc import Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")

#: A sixteenth of a PYNQ-Z2's memory.
_MOST_BYTES = 32 << 20
MOST_ITEMS = 256


class Channel(Generic[Item]):
    """It always has room for one item, however large."""

    def __init__(self) -> None:
        self._items: deque[tuple[Item, int]] = deque()
        self._bytes = 0
        self._changed = threading.Condition()
        self.closed = False

    def __len__(self) -> int:
        return len(self._items)

    def offer(self, item: Item, size: int) -> bool:
        """Returns whether it was taken. It never waits."""
        with self._changed:
            if self.closed or self._is_full():
                return False
            self._items.append((item, size))
            self._bytes += size
            self._changed.notify_all()
            return True

    def put(self, item: Item, size: int) -> bool:
        """Waits after adding, so that the next item is not made until there is room. False once closed."""
        with self._changed:
            self.offer(item, size)
            self._changed.wait_for(lambda: self.closed or not self._is_full())
            return not self.closed

    def wait(self, seconds: float) -> bool:
        """For an item, or that long. Returns False if no item can ever come."""
        with self._changed:
            self._changed.wait_for(lambda: self._items or self.closed, seconds)
            return bool(self._items) or not self.closed

    def pause(self, seconds: float) -> bool:
        """Sleeps, unless it is closed. Returns False once closed."""
        with self._changed:
            return not self._changed.wait_for(lambda: self.closed, seconds)

    def take(self) -> Iterator[Item]:
        """The items, until none is waiting."""
        while True:
            with self._changed:
                if not self._items:
                    return
                item, size = self._items.popleft()
                self._bytes -= size
                self._changed.notify_all()
            yield item

    def close(self) -> None:
        """What it holds can still be taken."""
        with self._changed:
            self.closed = True
            self._changed.notify_all()

    def _is_full(self) -> bool:
        return self._bytes >= _MOST_BYTES or len(self._items) >= MOST_ITEMS
