// This is the top level for Zynq UltraScale+ (UG1085). The registers are on M_AXI_HPM0_FPD, which the PS8 primitive
// calls MAXIGP0, and frames pass through S_AXI_HP0_FPD, which it calls SAXIGP2. It has no pins.
module zynqmp_top;
  import sieve_config_pkg::AXI_DATA_WIDTH;

  // The processing system has many more pins, and wider ones, than are used here.
  /* verilator lint_off PINMISSING */
  /* verilator lint_off UNUSEDSIGNAL */
  logic clk;
  logic [3:0] pl_clk;
  logic [127:0] read_data;
  logic [15:0] s_axi_awid, s_axi_wstrb, s_axi_bid, s_axi_arid, s_axi_rid;
  logic [39:0] s_axi_awaddr, s_axi_araddr;
  logic [2:0] s_axi_awsize, s_axi_arsize, m_axi_awsize, m_axi_awprot, m_axi_arsize, m_axi_arprot;
  logic [1:0] s_axi_awburst, s_axi_bresp, s_axi_arburst, s_axi_rresp, m_axi_awburst, m_axi_bresp;
  logic [1:0] m_axi_arburst, m_axi_rresp;
  logic s_axi_awvalid, s_axi_awready, s_axi_wlast, s_axi_wvalid, s_axi_wready, s_axi_bvalid;
  logic s_axi_bready, s_axi_arvalid, s_axi_arready, s_axi_rlast, s_axi_rvalid, s_axi_rready;
  logic m_axi_awvalid, m_axi_awready, m_axi_wlast, m_axi_wvalid, m_axi_wready, m_axi_bvalid;
  logic m_axi_bready, m_axi_arvalid, m_axi_arready, m_axi_rlast, m_axi_rvalid, m_axi_rready;
  logic [127:0] s_axi_wdata, s_axi_rdata;
  logic [7:0] s_axi_arlen, m_axi_awlen, m_axi_arlen;
  logic [31:0] m_axi_awaddr, m_axi_araddr;
  logic [3:0] m_axi_awcache, m_axi_arcache;
  logic [AXI_DATA_WIDTH-1:0] m_axi_wdata, m_axi_rdata;
  logic [AXI_DATA_WIDTH/8-1:0] m_axi_wstrb;

  (* DONT_TOUCH = "TRUE", keep *)
  PS8 processing_system (
      .MAXIGP0AWID(s_axi_awid), .MAXIGP0AWADDR(s_axi_awaddr), .MAXIGP0AWSIZE(s_axi_awsize),
      .MAXIGP0AWBURST(s_axi_awburst), .MAXIGP0AWVALID(s_axi_awvalid), .MAXIGP0AWREADY(s_axi_awready),
      .MAXIGP0WDATA(s_axi_wdata), .MAXIGP0WSTRB(s_axi_wstrb), .MAXIGP0WLAST(s_axi_wlast),
      .MAXIGP0WVALID(s_axi_wvalid), .MAXIGP0WREADY(s_axi_wready), .MAXIGP0BID(s_axi_bid),
      .MAXIGP0BRESP(s_axi_bresp), .MAXIGP0BVALID(s_axi_bvalid), .MAXIGP0BREADY(s_axi_bready),
      .MAXIGP0ARID(s_axi_arid), .MAXIGP0ARADDR(s_axi_araddr), .MAXIGP0ARLEN(s_axi_arlen),
      .MAXIGP0ARSIZE(s_axi_arsize), .MAXIGP0ARBURST(s_axi_arburst), .MAXIGP0ARVALID(s_axi_arvalid),
      .MAXIGP0ARREADY(s_axi_arready), .MAXIGP0RID(s_axi_rid), .MAXIGP0RDATA(s_axi_rdata),
      .MAXIGP0RRESP(s_axi_rresp), .MAXIGP0RLAST(s_axi_rlast), .MAXIGP0RVALID(s_axi_rvalid),
      .MAXIGP0RREADY(s_axi_rready),
      .SAXIGP2AWADDR(49'(m_axi_awaddr)), .SAXIGP2AWLEN(m_axi_awlen), .SAXIGP2AWSIZE(m_axi_awsize),
      .SAXIGP2AWBURST(m_axi_awburst), .SAXIGP2AWCACHE(m_axi_awcache), .SAXIGP2AWPROT(m_axi_awprot),
      .SAXIGP2AWVALID(m_axi_awvalid), .SAXIGP2AWREADY(m_axi_awready), .SAXIGP2WDATA(128'(m_axi_wdata)),
      .SAXIGP2WSTRB(16'(m_axi_wstrb)), .SAXIGP2WLAST(m_axi_wlast), .SAXIGP2WVALID(m_axi_wvalid),
      .SAXIGP2WREADY(m_axi_wready), .SAXIGP2BRESP(m_axi_bresp), .SAXIGP2BVALID(m_axi_bvalid),
      .SAXIGP2BREADY(m_axi_bready), .SAXIGP2ARADDR(49'(m_axi_araddr)), .SAXIGP2ARLEN(m_axi_arlen),
      .SAXIGP2ARSIZE(m_axi_arsize), .SAXIGP2ARBURST(m_axi_arburst), .SAXIGP2ARCACHE(m_axi_arcache),
      .SAXIGP2ARPROT(m_axi_arprot), .SAXIGP2ARVALID(m_axi_arvalid), .SAXIGP2ARREADY(m_axi_arready),
      .SAXIGP2RDATA(read_data), .SAXIGP2RRESP(m_axi_rresp), .SAXIGP2RLAST(m_axi_rlast),
      .SAXIGP2RVALID(m_axi_rvalid), .SAXIGP2RREADY(m_axi_rready),
      .SAXIGP2AWID(6'd0), .SAXIGP2AWLOCK(1'b0), .SAXIGP2AWQOS(4'd0), .SAXIGP2AWUSER(1'b0),
      .SAXIGP2ARID(6'd0), .SAXIGP2ARLOCK(1'b0), .SAXIGP2ARQOS(4'd0), .SAXIGP2ARUSER(1'b0),
      .PLCLK(pl_clk), .MAXIGP0ACLK(clk), .SAXIGP2RCLK(clk), .SAXIGP2WCLK(clk)
  );
  /* verilator lint_on UNUSEDSIGNAL */
  /* verilator lint_on PINMISSING */

  BUFG_PS clock_buffer (.I(pl_clk[0]), .O(clk));
  assign m_axi_rdata = read_data[AXI_DATA_WIDTH-1:0];

  sieve_fabric #(.ID_WIDTH(16), .CONTROL_WIDTH(128)) fabric (
      // pl_resetn0 is only a GPIO, which stays low under some boot images; configuration resets us instead.
      .hold(1'b0),
      .s_axi_awaddr(s_axi_awaddr[11:0]), .s_axi_araddr(s_axi_araddr[11:0]),
      .*
  );
endmodule
