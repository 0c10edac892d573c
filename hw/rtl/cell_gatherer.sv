// Gathers a stream of single values into cells. It takes no value while it offers a cell.
module cell_gatherer #(
    parameter int CHANNELS = 6  // Values in a cell, at least 2
) (
    input  logic                   clk,  // Clock, rising edge
    input  logic                   rst,  // Synchronous reset, active high
    // A cell's 16-bit values in turn, one a beat.
    input  logic [           15:0] s_axis_tdata,
    input  logic                   s_axis_tvalid,
    output logic                   s_axis_tready,
    // Cells, one a beat, with the first value in the low bits.
    output logic [CHANNELS*16-1:0] m_axis_tdata,
    output logic                   m_axis_tvalid,
    input  logic                   m_axis_tready
);
  logic ends_cell;
  wire take = s_axis_tvalid && s_axis_tready;
  assign s_axis_tready = !m_axis_tvalid;

  lap_counter #(CHANNELS) values (.clk, .rst, .step(take), .first(), .last(ends_cell));

  always_ff @(posedge clk) begin
    if (take) m_axis_tdata <= {s_axis_tdata, m_axis_tdata[CHANNELS*16-1:16]};
    m_axis_tvalid <= m_axis_tvalid ? !m_axis_tready : take && ends_cell;
    if (rst) m_axis_tvalid <= 1'b0;
  end
endmodule
