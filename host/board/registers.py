"""The shell's registers, as docs/registers.md describes them."""

from enum import IntEnum, IntFlag

#: "SKY", then the version of the register map.
IDENTITY = 0x534B5901
SPAN = 0x1000
QUEUE_DEPTH = 16
HASH_WORDS = 8

RESULT_VALID = 1 << 31
RESULT_FAULT = 1 << 30
RESULT_FOUND = (1 << 28) - 1


class Register(IntEnum):
    IDENTITY = 0x00
    TILE_SIZE = 0x04
    PACE = 0x08
    CYCLES = 0x0C
    STATUS = 0x10
    RESET = 0x14
    THRESHOLD = 0x18
    VALID_SIZE = 0x1C
    EVENT_CAPACITY = 0x20
    PIXEL_ADDRESS = 0x24
    EVENT_ADDRESS = 0x28
    RESULT = 0x2C
    RESULT_CYCLE = 0x30
    HASH = 0x40
    STREAK_THRESHOLD = 0x60
    STREAK_CAPACITY = 0x64
    STREAK_ADDRESS = 0x68
    STREAK_FOUND = 0x6C


#: Each head's registers. Only a design with two heads has the second of each pair.
THRESHOLDS = (Register.THRESHOLD, Register.STREAK_THRESHOLD)
CAPACITIES = (Register.EVENT_CAPACITY, Register.STREAK_CAPACITY)


class Status(IntFlag):
    READY = 1 << 0
    READING = 1 << 1
    WRITING = 1 << 2
    PIXELS_WAITING = 1 << 3
    WRITE_REFUSED = 1 << 4
    MEMORY_READ_ERROR = 1 << 5
    MEMORY_WRITE_ERROR = 1 << 6


def pack_size(width: int, height: int) -> int:
    return int(height) << 16 | int(width)


def describe_status(status: int) -> str:
    flags = [name.lower().replace("_", " ") for name, flag in Status.__members__.items() if status & flag]
    return f"STATUS {status:#010x} ({', '.join([*flags, f'{status >> 8} queued'])})"
