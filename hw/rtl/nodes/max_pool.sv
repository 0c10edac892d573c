// Takes the maximum of each channel over blocks of 2 x 2 cells. An input row must be at least 8 beats long.
module max_pool #(
    parameter int PE = 2,      // Channels in a beat
    parameter int BITS = 4,    // Bits in an activation, which is unsigned
    parameter int FOLD = 2,    // Beats in a cell: its channels over PE
    parameter int COLUMNS = 8  // Cells in an input row
) (
    input  logic                    clk,  // Clock, rising edge
    input  logic                    rst,  // Synchronous reset, active high
    // Activations in raster order, PE channels a beat, with the first channel in the low bits.
    input  logic [PE-1:0][BITS-1:0] s_axis_tdata,
    input  logic                    s_axis_tvalid,
    output logic                    s_axis_tready,
    // The maxima in the same format, with half the rows and half the columns.
    output logic [PE-1:0][BITS-1:0] m_axis_tdata,
    output logic                    m_axis_tvalid,
    input  logic                    m_axis_tready
);
    typedef logic [PE-1:0][BITS-1:0] beat_t;

    function automatic beat_t greatest(beat_t a, beat_t b);
        for (int i = 0; i < PE; i++) greatest[i] = a[i] > b[i] ? a[i] : b[i];
    endfunction

    logic advance, ends_cell, ends_row, right_column, lower_row;
    wire take = s_axis_tvalid && advance;
    assign s_axis_tready = advance;

    lap_counter #(FOLD) beats (.clk, .rst, .step(take), .first(), .last(ends_cell));
    lap_counter #(FOLD * COLUMNS) row_beats (.clk, .rst, .step(take), .first(), .last(ends_row));

    // The digit that ends a name is its pipeline stage. The last entry of `recent1` is the cell to the left.
    beat_t [FOLD:0] recent1;
    beat_t pair2, above, square3;
    logic upper1, lower1, upper2, lower2, valid3;

    always_ff @(posedge clk) begin
        if (take) begin
            recent1 <= {recent1[FOLD-1:0], s_axis_tdata};
            right_column <= right_column ^ ends_cell;
            lower_row <= lower_row ^ ends_row;
        end
        if (advance) begin
            upper1 <= s_axis_tvalid && right_column && !lower_row;
            lower1 <= s_axis_tvalid && right_column && lower_row;
            {upper2, lower2, valid3} <= {upper1, lower1, lower2};
            pair2 <= greatest(recent1[0], recent1[FOLD]);
            square3 <= greatest(pair2, above);
        end
        if (rst) {right_column, lower_row, upper1, lower1, upper2, lower2, valid3} <= '0;
    end

    // A row outlasts this FIFO's delay, so the pair above is always waiting.
    stream_fifo #(.WIDTH(PE * BITS), .DEPTH(FOLD * COLUMNS / 2)) row_above (
        .clk, .rst, .s_axis_tdata(pair2), .s_axis_tvalid(advance && upper2), .s_axis_tready(),
        .m_axis_tdata(above), .m_axis_tvalid(), .m_axis_tready(advance && lower2)
    );
    stream_register #(PE * BITS) exit (
        .clk, .rst, .s_axis_tdata(square3), .s_axis_tvalid(valid3), .s_axis_tready(advance),
        .m_axis_tdata, .m_axis_tvalid, .m_axis_tready
    );

`ifndef SYNTHESIS
    initial assert (FOLD * COLUMNS >= 8);
    row_above_never_overflows: assert property (@(posedge clk) disable iff (rst)
        row_above.s_axis_tvalid |-> row_above.s_axis_tready);
    pair_above_is_always_waiting: assert property (@(posedge clk) disable iff (rst)
        row_above.m_axis_tready |-> row_above.m_axis_tvalid);
`endif
endmodule
