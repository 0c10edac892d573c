// Tracks whether the next beat of a raster stream lies in the kept part of a cropped tile, which is its top left.
// The crop is counted in squares of SCALE x SCALE cells, so that streams at every resolution share it.
module crop_position #(
    parameter int COLUMNS = 8,  // Cells in a row of a tile
    parameter int ROWS = 8,     // Rows of cells in a tile
    parameter int FOLD = 1,     // Beats in a cell
    parameter int SCALE = 2     // Cells along a square's side, a power of two
) (
    input  logic        clk,          // Clock, rising edge
    input  logic        rst,          // Synchronous reset, active high
    input  logic [15:0] crop_column,  // The last column of squares that is kept, from 0
    input  logic [15:0] crop_row,     // The last row of squares that is kept, from 0
    input  logic        step,         // A beat passes in this clock
    output logic        kept          // The next beat is in the kept part
);
  logic [$clog2(COLUMNS+1)-1:0] column;
  logic [$clog2(ROWS+1)-1:0] row;
  logic ends_cell, last_column, last_row, in_columns, in_rows;
  wire next_cell = step && ends_cell;

  lap_counter #(FOLD) beats (.clk, .rst, .step, .first(), .last(ends_cell));
  raster_position #(.COLUMNS(COLUMNS), .ROWS(ROWS)) position (
      .clk, .rst, .step(next_cell), .column, .row, .last_column, .last_row,
      .first_row(), .starts_strip(), .ends_strip()
  );

  function automatic logic ends_crop(logic [15:0] index, logic [15:0] last_square);
    return index == (last_square << $clog2(SCALE) | 16'(SCALE - 1));
  endfunction

  always_ff @(posedge clk) begin
    if (next_cell) in_columns <= last_column || (in_columns && !ends_crop(16'(column), crop_column));
    if (next_cell && last_column) in_rows <= last_row || (in_rows && !ends_crop(16'(row), crop_row));
    if (rst) {in_columns, in_rows} <= '1;
  end
  assign kept = in_columns && in_rows;

`ifndef SYNTHESIS
  initial assert (SCALE == 2 ** $clog2(SCALE) && COLUMNS % SCALE == 0 && ROWS % SCALE == 0);
`endif
endmodule
