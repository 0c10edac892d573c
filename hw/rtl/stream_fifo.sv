// Queues a stream in block RAM, at up to one beat a clock. Its outputs are registers.
module stream_fifo #(
    parameter int WIDTH = 8,   // Bits in a beat
    parameter int DEPTH = 512  // It holds at least this many beats
) (
    input  logic             clk,  // Clock, rising edge
    input  logic             rst,  // Synchronous reset, active high
    // The beats that enter, in any format.
    input  logic [WIDTH-1:0] s_axis_tdata,
    input  logic             s_axis_tvalid,
    output logic             s_axis_tready,
    // The same beats, in the same order.
    output logic [WIDTH-1:0] m_axis_tdata,
    output logic             m_axis_tvalid,
    input  logic             m_axis_tready
);
  localparam int ADDRESS_BITS = DEPTH > 4 ? $clog2(DEPTH) : 2;

  (* ram_style = "block", no_rw_check *) logic [WIDTH-1:0] memory[2**ADDRESS_BITS];
  logic [ADDRESS_BITS-1:0] write_address, read_address;
  // Both count the beats in memory. The top bit of the first means "full", and that of the second "empty".
  logic [ADDRESS_BITS:0] stored, stored_less_one;
  logic [WIDTH-1:0] fetched;
  logic fetched_valid;

  assign s_axis_tready = !stored[ADDRESS_BITS];
  wire write = s_axis_tvalid && s_axis_tready;
  wire present = m_axis_tready || !m_axis_tvalid;
  wire fetch = present || !fetched_valid;
  wire read = fetch && !stored_less_one[ADDRESS_BITS];
  wire [ADDRESS_BITS:0] change = {{ADDRESS_BITS{read}}, 1'b1};

  always_ff @(posedge clk) begin
    if (write) memory[write_address] <= s_axis_tdata;
    if (fetch) fetched <= memory[read_address];
    if (present) m_axis_tdata <= fetched;
  end

  always_ff @(posedge clk) begin
    if (write) write_address <= write_address + 1'b1;
    if (read) read_address <= read_address + 1'b1;
    if (write != read) begin
      stored <= stored + change;
      stored_less_one <= stored_less_one + change;
    end
    if (fetch) fetched_valid <= read;
    if (present) m_axis_tvalid <= fetched_valid;
    if (rst) begin
      write_address <= '0;
      read_address <= '0;
      stored <= '0;
      stored_less_one <= '1;
      fetched_valid <= 1'b0;
      m_axis_tvalid <= 1'b0;
    end
  end
endmodule
