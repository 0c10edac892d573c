// At the end of each strip of rows, emits each channel's mean from the top of the tile. Its Python reference is
// StripMean in models/blocks.py.
module strip_mean #(
    parameter int PE = 2,             // Channels in a beat
    parameter int BITS = 4,           // Bits in an activation, which is unsigned
    parameter int FOLD = 2,           // Beats in a cell: its channels over PE
    parameter int COLUMNS = 4,        // Cells in a row of a tile
    parameter int ROWS = 5,           // Rows of cells in a tile
    parameter int STRIP = 2,          // Rows in a strip
    parameter int FRACTION_BITS = 6,  // Fraction bits in a mean, which is rounded down
    parameter int MEAN_BITS = 8       // All the bits in a mean; a larger one is clipped
) (
    input  logic                         clk,  // Clock, rising edge
    input  logic                         rst,  // Synchronous reset, active high
    input  logic                         kept,  // The beat on offer counts; any other must be zero
    // Activations in raster order, PE channels a beat, with the first channel in the low bits.
    input  logic [PE-1:0][BITS-1:0]      s_axis_tdata,
    input  logic                         s_axis_tvalid,
    output logic                         s_axis_tready,
    // One cell of means for each strip, PE channels a beat, in unsigned fixed point.
    output logic [PE-1:0][MEAN_BITS-1:0] m_axis_tdata,
    output logic                         m_axis_tvalid,
    input  logic                         m_axis_tready
);
    localparam int COUNT_BITS = $clog2(ROWS * COLUMNS + 1);
    localparam int SUM_BITS = COUNT_BITS + BITS;
    localparam int QUOTIENT_BITS = BITS + FRACTION_BITS;
    // The FIFO holds one cell, plus the beats that are on their way to it.
    localparam int PLACES = FOLD + 8;
    typedef logic [PE-1:0][SUM_BITS-1:0] sums_t;

    logic starts_cell, ends_strip, starts_tile;
    wire take = s_axis_tvalid && s_axis_tready;

    strip_position #(FOLD, COLUMNS, ROWS, STRIP) position (
        .clk, .rst, .step(take), .starts_cell, .starts_strip(), .ends_strip, .starts_tile
    );

    // The ring of sums rotates once for each cell, newest first. The digit that ends a name is its pipeline stage.
    logic [PE-1:0][BITS-1:0] levels1;
    logic valid1, kept1, starts_cell1, starts_tile1, final1, final2;
    logic [COUNT_BITS-1:0] cells2;
    sums_t [FOLD-1:0] sums2;
    sums_t grown;

    always_comb
        for (int i = 0; i < PE; i++) grown[i] = (starts_tile1 ? '0 : sums2[FOLD-1][i]) + SUM_BITS'(levels1[i]);

    always_ff @(posedge clk) begin
        {levels1, kept1, starts_cell1, starts_tile1} <= {s_axis_tdata, kept, starts_cell, starts_tile};
        {valid1, final1, final2} <= {take, take && ends_strip, final1};
        if (valid1) sums2 <= $bits(sums2)'({sums2, grown});
        if (valid1 && starts_cell1 && kept1) cells2 <= starts_tile1 ? 1 : cells2 + 1'b1;
        if (rst) {valid1, final1, final2} <= '0;
    end

    // A strip's sums wait here for the divider, so that the next strip need not.
    sums_t sums;
    logic [COUNT_BITS-1:0] cells;
    logic sums_valid, idle;

    credit_counter #(.PLACES(PLACES)) places (
        .clk, .rst, .launch(take && ends_strip), .credit(sums_valid && idle), .room(s_axis_tready)
    );
    stream_fifo #(.WIDTH(COUNT_BITS + $bits(sums_t)), .DEPTH(PLACES)) finished (
        .clk, .rst, .s_axis_tdata({cells2, sums2[0]}), .s_axis_tvalid(final2), .s_axis_tready(),
        .m_axis_tdata({cells, sums}), .m_axis_tvalid(sums_valid), .m_axis_tready(idle)
    );

    // Long division finds one quotient bit a clock. The first bit is worth 2 ** (BITS - 1) levels.
    sums_t remainders;
    logic [PE-1:0][SUM_BITS:0] differences;
    logic [PE-1:0][QUOTIENT_BITS-1:0] quotients;
    logic [PE-1:0][MEAN_BITS-1:0] means;
    logic [COUNT_BITS-1:0] divisor;
    logic dividing, last_bit, done, exit_ready;

    lap_counter #(QUOTIENT_BITS) quotient_bits (.clk, .rst, .step(dividing), .first(), .last(last_bit));

    always_comb
        for (int i = 0; i < PE; i++) begin
            differences[i] = {1'b0, remainders[i]} - ((SUM_BITS + 1)'(divisor) << (BITS - 1));
            means[i] = quotients[i] >> MEAN_BITS != 0 ? '1 : MEAN_BITS'(quotients[i]);
        end

    always_ff @(posedge clk) begin
        if (idle) {divisor, remainders} <= {cells, sums};
        for (int i = 0; i < PE; i++) begin
            if (!idle) remainders[i] <= (differences[i][SUM_BITS] ? remainders[i] : SUM_BITS'(differences[i])) << 1;
            if (dividing) quotients[i] <= {quotients[i][QUOTIENT_BITS-2:0], !differences[i][SUM_BITS]};
        end
        idle <= idle ? !sums_valid : done && exit_ready;
        dividing <= idle ? sums_valid : dividing && !last_bit;
        done <= done ? !exit_ready : dividing && last_bit;
        if (rst) {idle, dividing, done} <= 3'b100;
    end

    stream_register #(PE * MEAN_BITS) exit (
        .clk, .rst, .s_axis_tdata(means), .s_axis_tvalid(done), .s_axis_tready(exit_ready),
        .m_axis_tdata, .m_axis_tvalid, .m_axis_tready
    );

`ifndef SYNTHESIS
    only_kept_beats_add: assert property (@(posedge clk) disable iff (rst)
        take && !kept |-> s_axis_tdata == '0 && !starts_tile);
    finished_never_overflows: assert property (@(posedge clk) disable iff (rst)
        finished.s_axis_tvalid |-> finished.s_axis_tready);
`endif
endmodule
