// Gives each beat to every output. Each takes it in its own time, and the slowest sets the pace.
module stream_fork #(
    parameter int PE = 2,
    parameter int BITS = 4,
    parameter int OUTPUTS = 2
) (
    input  logic                            clk,
    input  logic                            rst,
    input  logic [PE*BITS-1:0]              s_data,
    input  logic                            s_valid,
    output logic                            s_ready,
    output logic [OUTPUTS-1:0][PE*BITS-1:0] m_data,
    output logic [OUTPUTS-1:0]              m_valid,
    input  logic [OUTPUTS-1:0]              m_ready
);
    logic [PE*BITS-1:0] beat;
    logic beat_valid;
    wire all_served = &(m_ready | ~m_valid);

    stream_register #(PE * BITS) entry (
        .clk, .rst, .s_data, .s_valid, .s_ready, .m_data(beat), .m_valid(beat_valid), .m_ready(all_served)
    );

    logic [PE*BITS-1:0] offered;
    assign m_data = {OUTPUTS{offered}};

    always_ff @(posedge clk) begin
        if (all_served) offered <= beat;
        m_valid <= all_served ? {OUTPUTS{beat_valid}} : m_valid & ~m_ready;
        if (rst) m_valid <= '0;
    end
endmodule
