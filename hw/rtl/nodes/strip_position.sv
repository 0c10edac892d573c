// Tracks the position of the next beat in a tile whose cells are FOLD beats each. A tile's last strip may be cut
// short. The flags for strips and tiles hold for all the beats of a cell.
module strip_position #(
    parameter int FOLD = 2,     // Beats in a cell
    parameter int COLUMNS = 4,  // Cells in a row of a tile
    parameter int ROWS = 5,     // Rows of cells in a tile
    parameter int STRIP = 2     // Rows in a strip
) (
    input  logic clk,           // Clock, rising edge
    input  logic rst,           // Synchronous reset, active high
    input  logic step,          // A beat passes in this clock
    output logic starts_cell,   // The next beat is the first of a cell
    output logic starts_strip,  // It is in a strip's first cell
    output logic ends_strip,    // It is in a strip's last cell
    output logic starts_tile    // It is in a tile's first cell
);
    logic ends_cell, first_column, last_column, first_row, last_row, top_of_strip, foot_of_strip;
    wire next_row = step && ends_cell && last_column;

    lap_counter #(FOLD) beats (.clk, .rst, .step, .first(starts_cell), .last(ends_cell));
    lap_counter #(COLUMNS) columns (.clk, .rst, .step(step && ends_cell), .first(first_column), .last(last_column));
    lap_counter #(ROWS) rows (.clk, .rst, .step(next_row), .first(first_row), .last(last_row));
    lap_counter #(STRIP) strip_rows (
        .clk, .rst(rst || (next_row && last_row)), .step(next_row), .first(top_of_strip), .last(foot_of_strip)
    );

    assign starts_strip = first_column && top_of_strip;
    assign ends_strip = last_column && (foot_of_strip || last_row);
    assign starts_tile = first_column && first_row;
endmodule
