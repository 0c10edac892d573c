// Tracks the position of the next beat in a raster stream. The flags are registers, so they may gate a handshake.
module raster_position #(
    parameter int COLUMNS = 8,         // Beats in a row
    parameter int ROWS = 8,            // Rows in a tile
    parameter int FIRST_STRIP = ROWS,  // Rows in a tile's first strip
    parameter int STRIP = FIRST_STRIP  // Rows in each later strip; the last may be cut short
) (
    input  logic                         clk,           // Clock, rising edge
    input  logic                         rst,           // Synchronous reset, active high
    input  logic                         step,          // A beat passes in this clock
    output logic [$clog2(COLUMNS+1)-1:0] column,        // The next beat's column, from 0
    output logic [   $clog2(ROWS+1)-1:0] row,           // The next beat's row, from 0
    output logic                         last_column,   // It is the last of its row
    output logic                         first_row,     // It is in the tile's first row
    output logic                         last_row,      // It is in the tile's last row
    output logic                         starts_strip,  // It is in a strip's first row
    output logic                         ends_strip     // It is in a strip's last row
);
  localparam int STRIP_BITS = $clog2(FIRST_STRIP + 1);

  logic [STRIP_BITS-1:0] strip_rows_left;
  wire next_is_last_row = 32'(row) == ROWS - 2;

  always_ff @(posedge clk) begin
    if (step) begin
      column <= last_column ? '0 : column + 1'b1;
      last_column <= 32'(column) == COLUMNS - 2;
    end
    if (step && last_column) begin
      row <= last_row ? '0 : row + 1'b1;
      first_row <= last_row;
      last_row <= next_is_last_row;
      strip_rows_left <= ends_strip ? STRIP_BITS'(last_row ? FIRST_STRIP : STRIP) : strip_rows_left - 1'b1;
      starts_strip <= ends_strip;
      ends_strip <= next_is_last_row || (!ends_strip && strip_rows_left == 2);
    end
    if (rst) begin
      {column, row} <= '0;
      strip_rows_left <= STRIP_BITS'(FIRST_STRIP);
      {last_column, last_row, ends_strip} <= '0;
      {first_row, starts_strip} <= '1;
    end
  end

`ifndef SYNTHESIS
  initial assert (STRIP <= FIRST_STRIP);
`endif
endmodule
