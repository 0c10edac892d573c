// Passes a stream through a skid buffer, at up to one beat a clock. No combinational path joins its two sides.
module stream_register #(
    parameter int WIDTH = 8  // Bits in a beat
) (
    input  logic             clk,  // Clock, rising edge
    input  logic             rst,  // Synchronous reset, active high
    // The beats that enter, in any format.
    input  logic [WIDTH-1:0] s_axis_tdata,
    input  logic             s_axis_tvalid,
    output logic             s_axis_tready,
    // The same beats, in the same order.
    output logic [WIDTH-1:0] m_axis_tdata,
    output logic             m_axis_tvalid,
    input  logic             m_axis_tready
);
  logic [WIDTH-1:0] parked;
  wire advance = m_axis_tready || !m_axis_tvalid;

  always_ff @(posedge clk) begin
    if (s_axis_tready) parked <= s_axis_tdata;
    if (advance) m_axis_tdata <= s_axis_tready ? s_axis_tdata : parked;
    if (advance) m_axis_tvalid <= s_axis_tvalid || !s_axis_tready;
    s_axis_tready <= advance || (s_axis_tready && !s_axis_tvalid);
    if (rst) begin
      m_axis_tvalid <= 1'b0;
      s_axis_tready <= 1'b1;
    end
  end
endmodule
