// The operators that do arithmetic stand side by side here, for tiles of 7 x 4 cells of 6 channels, 2 a beat.
module operators (
    input  logic clk, rst,
    input  logic [7:0] skipped_axis_tdata, input logic skipped_axis_tvalid, output logic skipped_axis_tready,
    input  logic [7:0] residual_axis_tdata, input logic residual_axis_tvalid, output logic residual_axis_tready,
    input  logic [7:0] pool_axis_tdata, input logic pool_axis_tvalid, output logic pool_axis_tready,
    input  logic [7:0] mean_axis_tdata, input logic mean_axis_tvalid, output logic mean_axis_tready,
    input  logic [7:0] gate_axis_tdata, input logic gate_axis_tvalid, output logic gate_axis_tready,
    input  logic [7:0] gains_axis_tdata, input logic gains_axis_tvalid, output logic gains_axis_tready,
    output logic [7:0] added_axis_tdata, output logic added_axis_tvalid, input logic added_axis_tready,
    output logic [7:0] pooled_axis_tdata, output logic pooled_axis_tvalid, input logic pooled_axis_tready,
    output logic [15:0] means_axis_tdata, output logic means_axis_tvalid, input logic means_axis_tready,
    output logic [7:0] gated_axis_tdata, output logic gated_axis_tvalid, input logic gated_axis_tready
);
    residual_add add (
        .clk, .rst,
        .s_axis_tdata({residual_axis_tdata, skipped_axis_tdata}),
        .s_axis_tvalid({residual_axis_tvalid, skipped_axis_tvalid}),
        .s_axis_tready({residual_axis_tready, skipped_axis_tready}),
        .m_axis_tdata(added_axis_tdata), .m_axis_tvalid(added_axis_tvalid), .m_axis_tready(added_axis_tready)
    );
    // The shortest row that it takes.
    max_pool #(.FOLD(1), .COLUMNS(8)) pool (
        .clk, .rst,
        .s_axis_tdata(pool_axis_tdata), .s_axis_tvalid(pool_axis_tvalid), .s_axis_tready(pool_axis_tready),
        .m_axis_tdata(pooled_axis_tdata), .m_axis_tvalid(pooled_axis_tvalid), .m_axis_tready(pooled_axis_tready)
    );
    strip_mean #(.FOLD(3), .COLUMNS(4), .ROWS(7), .STRIP(1)) mean (
        .clk, .rst, .kept(1'b1),
        .s_axis_tdata(mean_axis_tdata), .s_axis_tvalid(mean_axis_tvalid), .s_axis_tready(mean_axis_tready),
        .m_axis_tdata(means_axis_tdata), .m_axis_tvalid(means_axis_tvalid), .m_axis_tready(means_axis_tready)
    );
    strip_gate #(.FOLD(3), .COLUMNS(4), .ROWS(7), .STRIP(2)) gate (
        .clk, .rst,
        .s_axis_tdata({gains_axis_tdata, gate_axis_tdata}),
        .s_axis_tvalid({gains_axis_tvalid, gate_axis_tvalid}),
        .s_axis_tready({gains_axis_tready, gate_axis_tready}),
        .m_axis_tdata(gated_axis_tdata), .m_axis_tvalid(gated_axis_tvalid), .m_axis_tready(gated_axis_tready)
    );
endmodule
