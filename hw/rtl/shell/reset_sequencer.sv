// Resets the data path without cutting a memory transaction short, which would hang the Arm core's port, as that is
// not reset with it. The DMA stops first, and the reset starts once memory has answered.
module reset_sequencer (
    input  logic clk,          // Clock, rising edge
    input  logic rst,          // Synchronous reset, active high
    input  logic request,      // Pulses to start a reset
    input  logic memory_busy,  // Memory has yet to answer a read or a write
    output logic stop,         // The DMA may start no more bursts
    output logic core_rst      // Synchronous reset of the data path, active high
);
  // The core needs 16 clocks of reset, and gets 32.
  logic [4:0] clocks;

  always_ff @(posedge clk) begin
    core_rst <= rst || (stop && !memory_busy);
    if (rst || request) begin
      stop   <= 1'b1;
      clocks <= '0;
    end else if (stop && !memory_busy) begin
      stop   <= clocks != '1;
      clocks <= clocks + 1'b1;
    end
  end
endmodule
