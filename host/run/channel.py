"""A queue between two threads, bounded in bytes, that either side can close."""

import threading
from collections import deque
from collections.abc import Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")

#: This is 1/16 of a PYNQ-Z2's memory.
_MOST_BYTES = 32 << 20
MOST_ITEMS = 256


class Channel(Generic[Item]):
    """A queue that is bounded in bytes and in items. It always has room for one item, however large."""

    def __init__(self) -> None:
        self._items: deque[tuple[Item, int]] = deque()
        self._bytes = 0
        self._changed = threading.Condition()
        self.closed = False

    def __len__(self) -> int:
        return len(self._items)

    def offer(self, item: Item, size: int) -> bool:
        """Add the item if there is room, without waiting, and return whether it was added."""
        with self._changed:
            if self.closed or self._is_full():
                return False
            self._items.append((item, size))
            self._bytes += size
            self._changed.notify_all()
            return True

    def put(self, item: Item, size: int) -> bool:
        """Add the item, and return False if the channel is closed.

        It waits for room after adding, so that the next item is not made too soon.
        """
        with self._changed:
            self.offer(item, size)
            self._changed.wait_for(lambda: self.closed or not self._is_full())
            return not self.closed

    def wait(self, seconds: float) -> bool:
        """Wait up to `seconds` for an item. Return False if none can ever come."""
        with self._changed:
            self._changed.wait_for(lambda: self._items or self.closed, seconds)
            return bool(self._items) or not self.closed

    def pause(self, seconds: float) -> bool:
        """Sleep for `seconds`, or until the channel is closed. Return False if it is closed."""
        with self._changed:
            return not self._changed.wait_for(lambda: self.closed, seconds)

    def take(self) -> Iterator[Item]:
        """Yield items until none is waiting."""
        while True:
            with self._changed:
                if not self._items:
                    return
                item, size = self._items.popleft()
                self._bytes -= size
                self._changed.notify_all()
            yield item

    def close(self) -> None:
        """Refuse further items. Those already queued can still be taken."""
        with self._changed:
            self.closed = True
            self._changed.notify_all()

    def _is_full(self) -> bool:
        return self._bytes >= _MOST_BYTES or len(self._items) >= MOST_ITEMS
