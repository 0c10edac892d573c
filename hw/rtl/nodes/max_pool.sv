// The greatest level of each channel in each 2 x 2 cells. A cell is FOLD beats, and a row 8 beats or more.
module max_pool #(
    parameter int PE = 2,
    parameter int BITS = 4,
    parameter int FOLD = 2,
    parameter int COLUMNS = 8
) (
    input  logic                    clk,
    input  logic                    rst,
    input  logic [PE-1:0][BITS-1:0] s_axis_tdata,
    input  logic                    s_axis_tvalid,
    output logic                    s_axis_tready,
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

    // A name's digit is its stage of the pipeline. The last entry of `recent1` is the cell to the left.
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
endmodule
