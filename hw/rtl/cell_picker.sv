// Every cell whose logit reaches the threshold leaves as an event, in raster order.
// host/inference/reference/picker.py is the reference. A beat with `m_last` carries no event and ends the tile.
module cell_picker #(
    parameter int COLUMNS = 16,
    parameter int ROWS = 16,
    parameter int CHANNELS = 6
) (
    input  logic                          clk,
    input  logic                          rst,
    input  logic signed [           15:0] threshold,
    input  logic        [CHANNELS*16-1:0] s_data,
    input  logic                          s_valid,
    output logic                          s_ready,
    output logic        [          127:0] m_data,
    output logic                          m_last,
    output logic                          m_valid,
    input  logic                          m_ready
);
  typedef struct packed {
    logic [CHANNELS*16-1:0] values;
    logic [$clog2(ROWS+1)-1:0] row;
    logic [$clog2(COLUMNS+1)-1:0] column;
  } event_t;

  event_t offered, judged, leaving;
  logic advance, last_column, last_row, ending, is_event, ends;
  wire take = s_valid && s_ready;
  assign s_ready = advance && !ending;
  assign offered.values = s_data;

  raster_position #(.COLUMNS(COLUMNS), .ROWS(ROWS)) position (
      .clk, .rst, .step(take), .column(offered.column), .row(offered.row), .last_column, .last_row,
      .first_row(), .starts_strip(), .ends_strip()
  );

  always_ff @(posedge clk) begin
    if (advance) begin
      judged <= offered;
      is_event <= take && signed'(s_data[15:0]) >= threshold;
      {ending, ends} <= {take && last_column && last_row, ending};
    end
    if (rst) {is_event, ending, ends} <= '0;
  end

  stream_register #(.WIDTH(1 + $bits(event_t))) events (
      .clk, .rst, .s_data({ends, judged}), .s_valid(is_event || ends), .s_ready(advance),
      .m_data({m_last, leaving}), .m_valid, .m_ready
  );
  assign m_data = 128'({leaving.values, 16'(leaving.row), 16'(leaving.column)});
endmodule
