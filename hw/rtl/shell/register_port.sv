// Converts AXI4-Lite accesses into read and write strobes of one clock. A write's address and data are steady from
// the clock before its strobe.
//
// Every response is OKAY, because Linux turns any other into a bus error that kills the process.
module register_port (
    input logic clk,  // Clock, rising edge
    input logic rst,  // Synchronous reset, active high

    // AXI4-Lite, write address channel: a register's byte offset.
    input  logic [11:0] s_axil_awaddr,
    input  logic        s_axil_awvalid,
    output logic        s_axil_awready,
    // AXI4-Lite, write data channel: its 32-bit value.
    input  logic [31:0] s_axil_wdata,
    input  logic [ 3:0] s_axil_wstrb,
    input  logic        s_axil_wvalid,
    output logic        s_axil_wready,
    // AXI4-Lite, write response channel: always OKAY.
    output logic [ 1:0] s_axil_bresp,
    output logic        s_axil_bvalid,
    input  logic        s_axil_bready,
    // AXI4-Lite, read address channel: a register's byte offset.
    input  logic [11:0] s_axil_araddr,
    input  logic        s_axil_arvalid,
    output logic        s_axil_arready,
    // AXI4-Lite, read data channel: its 32-bit value.
    output logic [31:0] s_axil_rdata,
    output logic [ 1:0] s_axil_rresp,
    output logic        s_axil_rvalid,
    input  logic        s_axil_rready,

    output logic        write,          // Pulses for one clock to write a register
    output logic [11:0] write_address,  // Its byte offset
    output logic [31:0] write_data,     // The value to write
    output logic        write_whole,    // All four byte strobes are set
    output logic        read,           // Pulses for one clock to read a register
    output logic [11:0] read_address,   // Its byte offset
    input  logic [31:0] read_data       // Its value, in the same clock
);
  logic write_offered;

  assign {s_axil_awready, s_axil_wready} = {2{write}};
  assign s_axil_arready = read;
  assign {s_axil_bresp, s_axil_rresp} = '0;

  always_ff @(posedge clk) begin
    write_address <= s_axil_awaddr;
    write_data <= s_axil_wdata;
    write_whole <= s_axil_wstrb == '1;
    write_offered <= s_axil_awvalid && s_axil_wvalid && !write_offered && !write && !s_axil_bvalid;
    write <= write_offered;
    s_axil_bvalid <= write || (s_axil_bvalid && !s_axil_bready);

    read_address <= s_axil_araddr;
    read <= s_axil_arvalid && !read && !s_axil_rvalid;
    if (read) s_axil_rdata <= read_data;
    s_axil_rvalid <= read || (s_axil_rvalid && !s_axil_rready);
    if (rst) {write_offered, write, s_axil_bvalid, read, s_axil_rvalid} <= '0;
  end

`ifndef SYNTHESIS
  write_is_steady_before_its_strobe: assert property (@(posedge clk) disable iff (rst)
      write |-> $stable({write_address, write_data, write_whole}));
`endif
endmodule
