"""The GPU-against-FPGA report: who is compared on what, their figures, and the page."""
