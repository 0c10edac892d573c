"""Reading, computing and writing, each in its own thread."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ..io import Frame
from .channel import Channel
from .command import Interruption
from .plan import Part
from .progress import Progress
from .recorder import Recorder, Result
from .work import FrameDetector

#: Frames, and after those of each part that ends a sequence, that part.
Inbox = Channel[Frame | Part]
#: Seconds that a thread waits before it looks up, and that finished rows may wait for others.
_BEAT = 0.1


@dataclass(frozen=True)
class Source:
    """`feed` runs in its own thread, until it is done or the inbox is closed.

    Frames that are `fleeting` cannot be read again, so those that have come are finished after Ctrl-C.
    """

    feed: Callable[[Inbox], None]
    endless: bool = False
    fleeting: bool = False


def feed_part(inbox: Inbox, part: Part, frames: Iterable[Frame]) -> bool:
    """Returns False once the inbox is closed."""
    return all(inbox.put(frame, frame.image.nbytes) for frame in frames) and (
        not part.ends or inbox.put(part, 0)
    )


def run_pipeline(
    source: Source,
    detector: FrameDetector,
    recorder: Recorder,
    progress: Progress,
    interruption: Interruption,
) -> None:
    inbox, results = Inbox(), Channel[Result]()
    errors: list[BaseException] = []

    def start(
        stage: Callable[[], None], *channels: Channel[Frame | Part] | Channel[Result]
    ) -> threading.Thread:
        def run() -> None:
            try:
                stage()
            except BaseException as error:
                errors.append(error)
            finally:
                for channel in channels:
                    channel.close()

        thread = threading.Thread(target=run, daemon=True)  # a read from a silent camera never returns
        thread.start()
        return thread

    def write() -> None:
        while results.wait(_BEAT):
            due = time.monotonic() + _BEAT
            for result in results.take():
                recorder.add(result)
                if time.monotonic() > due:
                    break
            progress.queued = len(inbox) + len(results)
            if source.endless and not progress.backlog:
                recorder.end_silent_sequences()
            recorder.flush()
            progress.tick()

    def stopping() -> bool:
        if interruption.status:
            inbox.close()
        return results.closed or bool(interruption.status and not source.fleeting)

    def waiting_frames() -> Iterator[Frame]:
        """It ends when none is waiting, or the FPGA's read-ahead would hold rows back."""
        for item in inbox.take():
            if isinstance(item, Part):
                ended.append(item)
                return
            yield item
            if stopping():
                return

    reader, writer = start(lambda: source.feed(inbox), inbox), start(write, inbox, results)
    try:
        while inbox.wait(_BEAT) and not stopping():
            ended: list[Part] = []
            if len(inbox):
                for frame, detections in detector.detect(waiting_frames(), progress.fail):
                    results.put((frame, detections), frame.image.nbytes)
            for part in ended:
                results.put(part, 0)
    finally:
        inbox.close()
        results.close()
        writer.join()
        reader.join(_BEAT if source.fleeting else None)
        progress.queued = len(inbox)
    if errors:
        raise errors[0]
