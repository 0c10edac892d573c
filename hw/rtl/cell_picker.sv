// Emits an event for every cell whose logit reaches the threshold, in raster order. Its Python reference is
// host/inference/reference/picker.py.
module cell_picker #(
    parameter int COLUMNS = 16,  // Cells in a row of a tile
    parameter int ROWS = 16,     // Rows of cells in a tile
    parameter int CHANNELS = 6   // Values in a cell, at most 6
) (
    input  logic                          clk,        // Clock, rising edge
    input  logic                          rst,        // Synchronous reset, active high
    input  logic signed [           15:0] threshold,  // The least logit that makes an event, signed
    input  logic                          kept,       // The cell on offer counts; any other is as if outside the tile
    // The network's output in raster order, a cell a beat: signed 16-bit values, with the logit in the low bits.
    input  logic        [CHANNELS*16-1:0] s_axis_tdata,
    input  logic                          s_axis_tvalid,
    output logic                          s_axis_tready,
    // Events, one a beat: the cell's column, its row, then six signed values, 16 bits each from the low end. A beat
    // with TLAST carries no event and ends the tile.
    output logic        [          127:0] m_axis_tdata,
    output logic                          m_axis_tlast,
    output logic                          m_axis_tvalid,
    input  logic                          m_axis_tready
);
  typedef struct packed {
    logic [CHANNELS*16-1:0] values;
    logic [$clog2(ROWS+1)-1:0] row;
    logic [$clog2(COLUMNS+1)-1:0] column;
  } event_t;

  event_t offered, judged, leaving;
  logic advance, last_column, last_row, ending, is_event, ends;
  wire take = s_axis_tvalid && s_axis_tready;
  assign s_axis_tready = advance && !ending;
  assign offered.values = s_axis_tdata;

  raster_position #(.COLUMNS(COLUMNS), .ROWS(ROWS)) position (
      .clk, .rst, .step(take), .column(offered.column), .row(offered.row), .last_column, .last_row,
      .first_row(), .starts_strip(), .ends_strip()
  );

  always_ff @(posedge clk) begin
    if (advance) begin
      judged <= offered;
      is_event <= take && kept && signed'(s_axis_tdata[15:0]) >= threshold;
      {ending, ends} <= {take && last_column && last_row, ending};
    end
    if (rst) {is_event, ending, ends} <= '0;
  end

  stream_register #(.WIDTH(1 + $bits(event_t))) events (
      .clk, .rst, .s_axis_tdata({ends, judged}), .s_axis_tvalid(is_event || ends), .s_axis_tready(advance),
      .m_axis_tdata({m_axis_tlast, leaving}), .m_axis_tvalid, .m_axis_tready
  );
  assign m_axis_tdata = 128'({leaving.values, 16'(leaving.row), 16'(leaving.column)});
endmodule
