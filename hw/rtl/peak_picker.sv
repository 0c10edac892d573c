// Emits an event for every cell whose logit reaches the threshold and is a maximum among its eight neighbours, in
// raster order. Its Python reference is host/inference/reference/picker.py.
//
// It takes one cell a clock. It appends to each tile one column and one row of cells that are lower than any logit;
// they close the tile's edges and flush the 3 x 3 window.
module peak_picker #(
    parameter int COLUMNS = 16,  // Cells in a row of a tile
    parameter int ROWS = 16,     // Rows of cells in a tile
    parameter int CHANNELS = 3   // Values in a cell, at most 6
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
  localparam int COLUMN_BITS = $clog2(COLUMNS + 2);
  localparam int ROW_BITS = $clog2(ROWS + 2);

  // A key is a logit with its sign bit flipped, below a bit that means "inside the tile". Keys compare unsigned.
  typedef logic [16:0] key_t;
  typedef logic [CHANNELS*16-17:0] extras_t;
  typedef struct packed {
    logic valid;
    logic first_row;
    logic last_row;
    logic last_column;
    logic [ROW_BITS-1:0] row;
    logic [COLUMN_BITS-1:0] column;
  } place_t;
  // This is what the row below needs to know of a cell. If the cell is a peak, `highest` is its own key.
  typedef struct packed {
    logic is_peak;
    key_t highest;  // The highest key of the cell and its two neighbours in the row
    extras_t extras;
  } summary_t;

  function automatic key_t key_of(logic [15:0] logit);
    return {1'b1, !logit[15], logit[14:0]};
  endfunction

  logic advance;
  place_t place;
  wire is_added = place.last_column || place.last_row;
  assign s_axis_tready = advance && !is_added;
  assign place.valid = s_axis_tvalid || is_added;

  raster_position #(.COLUMNS(COLUMNS + 1), .ROWS(ROWS + 1)) position (
      .clk, .rst, .step(advance && place.valid), .column(place.column), .row(place.row),
      .last_column(place.last_column), .first_row(place.first_row), .last_row(place.last_row),
      .starts_strip(), .ends_strip()
  );

  // The digit that ends a name is its pipeline stage. From stage 1 on, a place is that of the window's right cell.
  place_t place1, place2, place3, place4;
  key_t left1, middle1, right1, left2, middle2, right2;
  extras_t right_extras1, extras1, extras2;
  logic over_left2, holds_right2, right_over_left2, passes2, is_event4, ends5;
  summary_t summary3, summary4, above, above4;
  wire uses_above = place3.valid && !place3.first_row;

  always_ff @(posedge clk) begin
    if (advance && place.valid) begin
      {left1, middle1, right1} <= {middle1, right1, is_added || !kept ? key_t'(0) : key_of(s_axis_tdata[15:0])};
      {extras1, right_extras1} <= {right_extras1, s_axis_tdata[CHANNELS*16-1:16]};
    end
    if (advance) begin
      {place1, place2, place3, place4} <= {place, place1, place2, place3};
      place1.valid <= place.valid && place.column != 0;

      {left2, middle2, right2, extras2} <= {left1, middle1, right1, extras1};
      over_left2 <= middle1 > left1;
      holds_right2 <= middle1 >= right1;
      right_over_left2 <= right1 > left1;
      passes2 <= middle1 >= key_of(threshold);

      summary3.is_peak <= over_left2 && holds_right2 && passes2;
      summary3.highest <= over_left2 && holds_right2 ? middle2 : right_over_left2 ? right2 : left2;
      summary3.extras <= extras2;

      // The cell above is an event unless this row beats it; this one stays a peak only if it does.
      summary4 <= summary3;
      summary4.is_peak <= summary3.is_peak && (place3.first_row || summary3.highest > above.highest);
      is_event4 <= uses_above && above.is_peak && !(summary3.highest > above.highest);
      above4 <= above;

      // The slot after a tile's last is always empty: it is a pause, or the next tile's first column.
      ends5 <= place4.valid && place4.last_row && place4.last_column;
    end
    if (rst) {place1.valid, place2.valid, place3.valid, place4.valid, is_event4, ends5, right1} <= '0;
  end

  // A row outlasts the delay through this FIFO, so the cell above is always waiting, and the FIFO never fills.
  stream_fifo #(.WIDTH($bits(summary_t)), .DEPTH(COLUMNS)) row_above (
      .clk, .rst,
      .s_axis_tdata(summary4), .s_axis_tvalid(advance && place4.valid && !place4.last_row), .s_axis_tready(),
      .m_axis_tdata(above), .m_axis_tvalid(), .m_axis_tready(advance && uses_above)
  );

  logic [CHANNELS*16-1:0] values;
  logic [ROW_BITS-1:0] event_row;
  logic [COLUMN_BITS-1:0] event_column;
  wire [15:0] logit4 = {!above4.highest[15], above4.highest[14:0]};

  stream_fifo #(.WIDTH(1 + CHANNELS * 16 + ROW_BITS + COLUMN_BITS), .DEPTH(256)) events (
      .clk, .rst, .s_axis_tdata({ends5, above4.extras, logit4, place4.row - 1'b1, place4.column - 1'b1}),
      .s_axis_tvalid(is_event4 || ends5), .s_axis_tready(advance),
      .m_axis_tdata({m_axis_tlast, values, event_row, event_column}), .m_axis_tvalid, .m_axis_tready
  );
  assign m_axis_tdata = 128'({values, 16'(event_row), 16'(event_column)});

`ifndef SYNTHESIS
  row_above_never_overflows: assert property (@(posedge clk) disable iff (rst)
      row_above.s_axis_tvalid |-> row_above.s_axis_tready);
  cell_above_is_always_waiting: assert property (@(posedge clk) disable iff (rst)
      row_above.m_axis_tready |-> row_above.m_axis_tvalid);
  tile_ends_in_an_empty_slot: assert property (@(posedge clk) disable iff (rst) ends5 |-> !is_event4);
`endif
endmodule
