// Copies each beat to every output. Each output accepts it independently, and the slowest sets the rate.
module stream_fork #(
    parameter int PE = 2,      // Channels in a beat
    parameter int BITS = 4,    // Bits in an activation, which is unsigned
    parameter int OUTPUTS = 2  // Output streams
) (
    input  logic                            clk,  // Clock, rising edge
    input  logic                            rst,  // Synchronous reset, active high
    // Activations in raster order, PE channels a beat, with the first channel in the low bits.
    input  logic [PE*BITS-1:0]              s_axis_tdata,
    input  logic                            s_axis_tvalid,
    output logic                            s_axis_tready,
    // One stream for each output, each with the same beats.
    output logic [OUTPUTS-1:0][PE*BITS-1:0] m_axis_tdata,
    output logic [OUTPUTS-1:0]              m_axis_tvalid,
    input  logic [OUTPUTS-1:0]              m_axis_tready
);
    logic [PE*BITS-1:0] beat;
    logic beat_valid;
    wire all_served = &(m_axis_tready | ~m_axis_tvalid);

    stream_register #(PE * BITS) entry (
        .clk, .rst, .s_axis_tdata, .s_axis_tvalid, .s_axis_tready,
        .m_axis_tdata(beat), .m_axis_tvalid(beat_valid), .m_axis_tready(all_served)
    );

    logic [PE*BITS-1:0] offered;
    assign m_axis_tdata = {OUTPUTS{offered}};

    always_ff @(posedge clk) begin
        if (all_served) offered <= beat;
        m_axis_tvalid <= all_served ? {OUTPUTS{beat_valid}} : m_axis_tvalid & ~m_axis_tready;
        if (rst) m_axis_tvalid <= '0;
    end
endmodule
