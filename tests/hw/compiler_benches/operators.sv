// The operators that do arithmetic, side by side, for tiles of 7 x 4 cells of 6 channels, 2 a beat.
module operators (
    input  logic clk, rst,
    input  logic [7:0] skipped_data, residual_data, pool_data, mean_data, gate_data, gains_data,
    input  logic skipped_valid, residual_valid, pool_valid, mean_valid, gate_valid, gains_valid,
    output logic skipped_ready, residual_ready, pool_ready, mean_ready, gate_ready, gains_ready,
    output logic [7:0] added_data, pooled_data, gated_data,
    output logic [15:0] means_data,
    output logic added_valid, pooled_valid, means_valid, gated_valid,
    input  logic added_ready, pooled_ready, means_ready, gated_ready
);
    residual_add add (
        .clk, .rst, .s_data({residual_data, skipped_data}), .s_valid({residual_valid, skipped_valid}),
        .s_ready({residual_ready, skipped_ready}), .m_data(added_data), .m_valid(added_valid), .m_ready(added_ready)
    );
    // The shortest row that it takes.
    max_pool #(.FOLD(1), .COLUMNS(8)) pool (
        .clk, .rst, .s_data(pool_data), .s_valid(pool_valid), .s_ready(pool_ready),
        .m_data(pooled_data), .m_valid(pooled_valid), .m_ready(pooled_ready)
    );
    strip_mean #(.FOLD(3), .COLUMNS(4), .ROWS(7), .STRIP(1)) mean (
        .clk, .rst, .s_data(mean_data), .s_valid(mean_valid), .s_ready(mean_ready),
        .m_data(means_data), .m_valid(means_valid), .m_ready(means_ready)
    );
    strip_gate #(.FOLD(3), .COLUMNS(4), .ROWS(7), .STRIP(2)) gate (
        .clk, .rst, .s_data({gains_data, gate_data}), .s_valid({gains_valid, gate_valid}),
        .s_ready({gains_ready, gate_ready}), .m_data(gated_data), .m_valid(gated_valid), .m_ready(gated_ready)
    );
endmodule
