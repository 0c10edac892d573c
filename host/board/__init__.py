"""The FPGA board: its driver, registers, PYNQ, build folders and self-test."""
