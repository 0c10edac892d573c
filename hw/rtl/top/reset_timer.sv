// Asserts `rst` from configuration and while `hold` is high, and for 32 clocks afterwards.
module reset_timer (
    input  logic clk,   // Clock, rising edge
    input  logic hold,  // Requests a reset; it may be asynchronous
    output logic rst    // Synchronous reset, active high
);
  // Configuration gives these their first values: there is no other reset to do it.
  /* verilator lint_off PROCASSINIT */
  (* ASYNC_REG = "TRUE" *) logic [1:0] held = '0;
  logic [5:0] clocks = '0;
  logic resetting = 1'b1;
  /* verilator lint_on PROCASSINIT */

  always_ff @(posedge clk) begin
    held <= {held[0], hold};
    if (held[1]) clocks <= '0;
    else if (!clocks[5]) clocks <= clocks + 6'd1;
    resetting <= !clocks[5];
  end
  assign rst = resetting;
endmodule
