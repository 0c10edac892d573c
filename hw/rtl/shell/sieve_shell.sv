// Registers, a queue of tiles, and the DMA that feeds a core its pixels and stores its events.
module sieve_shell #(
    parameter int TILE_WIDTH = 32,
    parameter int TILE_HEIGHT = 32,
    parameter int LANES = 4,
    parameter int AXI_DATA_WIDTH = 64,
    parameter int CYCLES_PER_PIXEL = 1,
    parameter logic [255:0] BUNDLE_HASH = '0
) (
    input logic clk,
    input logic rst,

    output logic                core_rst,
    output logic [        15:0] threshold,
    output logic [        15:0] valid_width,
    output logic [        15:0] valid_height,
    output logic [LANES*16-1:0] m_pixels_axis_tdata,
    output logic                m_pixels_axis_tvalid,
    input  logic                m_pixels_axis_tready,
    input  logic [       127:0] s_events_axis_tdata,
    input  logic                s_events_axis_tlast,
    input  logic                s_events_axis_tvalid,
    output logic                s_events_axis_tready,

    input  logic [11:0] s_axil_awaddr,
    input  logic        s_axil_awvalid,
    output logic        s_axil_awready,
    input  logic [31:0] s_axil_wdata,
    input  logic [ 3:0] s_axil_wstrb,
    input  logic        s_axil_wvalid,
    output logic        s_axil_wready,
    output logic [ 1:0] s_axil_bresp,
    output logic        s_axil_bvalid,
    input  logic        s_axil_bready,
    input  logic [11:0] s_axil_araddr,
    input  logic        s_axil_arvalid,
    output logic        s_axil_arready,
    output logic [31:0] s_axil_rdata,
    output logic [ 1:0] s_axil_rresp,
    output logic        s_axil_rvalid,
    input  logic        s_axil_rready,

    output logic [                 0:0] m_axi_awid,
    output logic [                31:0] m_axi_awaddr,
    output logic [                 7:0] m_axi_awlen,
    output logic [                 2:0] m_axi_awsize,
    output logic [                 1:0] m_axi_awburst,
    output logic [                 3:0] m_axi_awcache,
    output logic [                 2:0] m_axi_awprot,
    output logic                        m_axi_awvalid,
    input  logic                        m_axi_awready,
    output logic [  AXI_DATA_WIDTH-1:0] m_axi_wdata,
    output logic [AXI_DATA_WIDTH/8-1:0] m_axi_wstrb,
    output logic                        m_axi_wlast,
    output logic                        m_axi_wvalid,
    input  logic                        m_axi_wready,
    input  logic [                 0:0] m_axi_bid,
    input  logic [                 1:0] m_axi_bresp,
    input  logic                        m_axi_bvalid,
    output logic                        m_axi_bready,
    output logic [                 0:0] m_axi_arid,
    output logic [                31:0] m_axi_araddr,
    output logic [                 7:0] m_axi_arlen,
    output logic [                 2:0] m_axi_arsize,
    output logic [                 1:0] m_axi_arburst,
    output logic [                 3:0] m_axi_arcache,
    output logic [                 2:0] m_axi_arprot,
    output logic                        m_axi_arvalid,
    input  logic                        m_axi_arready,
    input  logic [                 0:0] m_axi_rid,
    input  logic [  AXI_DATA_WIDTH-1:0] m_axi_rdata,
    input  logic [                 1:0] m_axi_rresp,
    input  logic                        m_axi_rlast,
    input  logic                        m_axi_rvalid,
    output logic                        m_axi_rready
);
  // The registers refuse a tile beyond this many, so none of the three queues can overflow.
  localparam int QUEUE_DEPTH = 16;

  // One ID, so answers come in order. Full-width INCR bursts to normal, uncached memory.
  assign {m_axi_awid, m_axi_arid} = '0;
  assign {m_axi_awsize, m_axi_arsize} = {2{3'($clog2(AXI_DATA_WIDTH / 8))}};
  assign {m_axi_awburst, m_axi_arburst} = {2{2'b01}};
  assign m_axi_arcache = 4'b0011;
  // Not bufferable, so that the answer comes from memory itself and a reported tile can be read.
  assign m_axi_awcache = 4'b0010;
  assign {m_axi_awprot, m_axi_arprot} = '0;
  assign m_axi_wstrb = '1;

  logic write, write_whole, read;
  logic [11:0] write_address, read_address;
  logic [31:0] write_data, read_data, cycles, result_cycle;
  logic [27:0] capacity, found, result_found;
  logic [31:8] pixel_address, event_address, source_data, target_data;
  logic source_valid, source_ready, target_valid, target_ready, result_valid, result_ready;
  logic reset_request, stop, submit, finished, reading, writing, read_error, write_error;
  logic [2:0] unused_ready;
  logic unused_ids;

  assign unused_ids = m_axi_bid ^ m_axi_rid;

  register_port port (.*);

  shell_registers #(
      .TILE_WIDTH(TILE_WIDTH),
      .TILE_HEIGHT(TILE_HEIGHT),
      .CYCLES_PER_PIXEL(CYCLES_PER_PIXEL),
      .QUEUE_DEPTH(QUEUE_DEPTH),
      .BUNDLE_HASH(BUNDLE_HASH)
  ) registers (
      .s_result_found(result_found),
      .s_result_cycle(result_cycle),
      .s_result_axis_tvalid(result_valid),
      .s_result_axis_tready(result_ready),
      .resetting(stop || core_rst),
      .pixels_waiting(m_pixels_axis_tvalid),
      .*
  );

  reset_sequencer resets (
      .request(reset_request),
      .memory_busy(reading || writing),
      .*
  );

  stream_fifo #(
      .WIDTH(24),
      .DEPTH(QUEUE_DEPTH)
  ) sources (
      .clk,
      .rst(core_rst),
      .s_axis_tdata(pixel_address),
      .s_axis_tvalid(submit),
      .s_axis_tready(unused_ready[0]),
      .m_axis_tdata(source_data),
      .m_axis_tvalid(source_valid),
      .m_axis_tready(source_ready)
  );

  stream_fifo #(
      .WIDTH(24),
      .DEPTH(QUEUE_DEPTH)
  ) targets (
      .clk,
      .rst(core_rst),
      .s_axis_tdata(event_address),
      .s_axis_tvalid(submit),
      .s_axis_tready(unused_ready[1]),
      .m_axis_tdata(target_data),
      .m_axis_tvalid(target_valid),
      .m_axis_tready(target_ready)
  );

  stream_fifo #(
      .WIDTH(60),
      .DEPTH(QUEUE_DEPTH)
  ) results (
      .clk,
      .rst(core_rst),
      .s_axis_tdata({cycles, found}),
      .s_axis_tvalid(finished),
      .s_axis_tready(unused_ready[2]),
      .m_axis_tdata({result_cycle, result_found}),
      .m_axis_tvalid(result_valid),
      .m_axis_tready(result_ready)
  );

  pixel_reader #(
      .TILE_PIXELS(TILE_WIDTH * TILE_HEIGHT),
      .LANES(LANES),
      .AXI_DATA_WIDTH(AXI_DATA_WIDTH)
  ) reader (
      .rst(core_rst),
      .busy(reading),
      .error(read_error),
      .s_address_axis_tdata(source_data),
      .s_address_axis_tvalid(source_valid),
      .s_address_axis_tready(source_ready),
      .*
  );

  event_writer #(
      .AXI_DATA_WIDTH(AXI_DATA_WIDTH)
  ) writer (
      .rst(core_rst),
      .busy(writing),
      .error(write_error),
      .s_address_axis_tdata(target_data),
      .s_address_axis_tvalid(target_valid),
      .s_address_axis_tready(target_ready),
      .*
  );
endmodule
