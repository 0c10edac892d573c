// Surrounds a core with its registers, a queue of tiles, and the DMA that reads its pixels and writes its events.
// docs/registers.md describes how it is driven.
module sieve_shell #(
    parameter int TILE_WIDTH = 32,            // Pixels in a row of a tile
    parameter int TILE_HEIGHT = 32,           // Rows in a tile
    parameter int LANES = 4,                  // Pixels in a beat: 1, 2 or 4
    parameter int HEADS = 1,                  // Streams of events: 1 or 2
    parameter int AXI_DATA_WIDTH = 64,        // Bits in a memory beat: 64 or 128
    parameter int CYCLES_PER_PIXEL = 1,       // Estimated clocks a pixel, for the PACE register
    parameter logic [255:0] BUNDLE_HASH = '0  // The bundle's SHA-256, for the HASH registers
) (
    input logic clk,  // Clock, rising edge
    input logic rst,  // Synchronous reset, active high

    output logic                core_rst,      // The core's synchronous reset, active high
    output logic [HEADS*16-1:0] thresholds,    // For each head, the least logit that makes an event, signed
    output logic [        15:0] valid_width,   // Pixels, from the left, that hold the frame
    output logic [        15:0] valid_height,  // Rows, from the top, that hold the frame
    // Raw pixels in raster order: LANES a beat, 16 bits each, with the leftmost in the low bits.
    output logic [LANES*16-1:0] m_pixels_axis_tdata,
    output logic                m_pixels_axis_tvalid,
    input  logic                m_pixels_axis_tready,
    // Events, one a beat: the cell's column, its row, then six signed values, 16 bits each from the low end. A beat
    // with TLAST carries no event and ends the tile. Each head has a stream, with the first head's in the low bits.
    input  logic [HEADS*128-1:0] s_events_axis_tdata,
    input  logic [    HEADS-1:0] s_events_axis_tlast,
    input  logic [    HEADS-1:0] s_events_axis_tvalid,
    output logic [    HEADS-1:0] s_events_axis_tready,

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

    // AXI memory port, write address channel: an event's byte address, one burst for each event.
    output logic [                 0:0] m_axi_awid,
    output logic [                31:0] m_axi_awaddr,
    output logic [                 7:0] m_axi_awlen,
    output logic [                 2:0] m_axi_awsize,
    output logic [                 1:0] m_axi_awburst,
    output logic [                 3:0] m_axi_awcache,
    output logic [                 2:0] m_axi_awprot,
    output logic                        m_axi_awvalid,
    input  logic                        m_axi_awready,
    // AXI memory port, write data channel: the event's 16 bytes.
    output logic [  AXI_DATA_WIDTH-1:0] m_axi_wdata,
    output logic [AXI_DATA_WIDTH/8-1:0] m_axi_wstrb,
    output logic                        m_axi_wlast,
    output logic                        m_axi_wvalid,
    input  logic                        m_axi_wready,
    // AXI memory port, write response channel: anything but OKAY is a fault.
    input  logic [                 0:0] m_axi_bid,
    input  logic [                 1:0] m_axi_bresp,
    input  logic                        m_axi_bvalid,
    output logic                        m_axi_bready,
    // AXI memory port, read address channel: the byte address of a burst of up to 16 beats.
    output logic [                 0:0] m_axi_arid,
    output logic [                31:0] m_axi_araddr,
    output logic [                 7:0] m_axi_arlen,
    output logic [                 2:0] m_axi_arsize,
    output logic [                 1:0] m_axi_arburst,
    output logic [                 3:0] m_axi_arcache,
    output logic [                 2:0] m_axi_arprot,
    output logic                        m_axi_arvalid,
    input  logic                        m_axi_arready,
    // AXI memory port, read data channel: 16-bit pixels, little-endian.
    input  logic [                 0:0] m_axi_rid,
    input  logic [  AXI_DATA_WIDTH-1:0] m_axi_rdata,
    input  logic [                 1:0] m_axi_rresp,
    input  logic                        m_axi_rlast,
    input  logic                        m_axi_rvalid,
    output logic                        m_axi_rready
);
  // The registers refuse a tile beyond this many, so none of the queues can overflow.
  localparam int QUEUE_DEPTH = 16;

  // There is one ID, so responses come in order. Bursts are full-width INCR, to normal, uncached memory.
  assign {m_axi_awid, m_axi_arid} = '0;
  assign {m_axi_awsize, m_axi_arsize} = {2{3'($clog2(AXI_DATA_WIDTH / 8))}};
  assign {m_axi_awburst, m_axi_arburst} = {2{2'b01}};
  assign m_axi_arcache = 4'b0011;
  // Writes are not bufferable, so that the response comes from memory itself and a reported tile can be read.
  assign m_axi_awcache = 4'b0010;
  assign {m_axi_awprot, m_axi_arprot} = '0;
  assign m_axi_wstrb = '1;

  logic write, write_whole, read;
  logic [11:0] write_address, read_address;
  logic [31:0] write_data, read_data, cycles, result_cycle;
  logic [HEADS-1:0][27:0] capacities, result_found;
  logic [31:8] pixel_address, source_data;
  logic [HEADS-1:0][31:8] event_addresses;
  logic [HEADS-1:0] result_valid, heads_writing, write_errors;
  logic source_valid, source_ready, result_ready, reset_request, stop, submit, reading, read_error;
  wire writing = |heads_writing;
  wire write_error = |write_errors;
  logic unused_ready;
  logic unused_ids;

  assign unused_ids = m_axi_bid ^ m_axi_rid;

  register_port port (.*);

  shell_registers #(
      .TILE_WIDTH(TILE_WIDTH),
      .TILE_HEIGHT(TILE_HEIGHT),
      .HEADS(HEADS),
      .CYCLES_PER_PIXEL(CYCLES_PER_PIXEL),
      .QUEUE_DEPTH(QUEUE_DEPTH),
      .BUNDLE_HASH(BUNDLE_HASH)
  ) registers (
      .s_result_found(result_found),
      .s_result_cycle(result_cycle),
      .s_result_axis_tvalid(&result_valid),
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
      .s_axis_tready(unused_ready),
      .m_axis_tdata(source_data),
      .m_axis_tvalid(source_valid),
      .m_axis_tready(source_ready)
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

  logic [HEADS-1:0][31:0] s_axi_awaddr;
  logic [HEADS-1:0][7:0] s_axi_awlen;
  logic [HEADS-1:0][AXI_DATA_WIDTH-1:0] s_axi_wdata;
  logic [HEADS-1:0] s_axi_awvalid, s_axi_awready, s_axi_wlast, s_axi_wvalid, s_axi_wready, s_axi_bvalid, s_axi_bready;
  assign m_axi_bready = &s_axi_bready;

  // Each head has its own queues and writer, so one may be a tile ahead of the other.
  for (genvar head = 0; head < HEADS; head++) begin : heads
    // The last head is the deepest, so its end is taken as the tile's.
    localparam int RESULT_BITS = head == HEADS - 1 ? 60 : 28;
    logic [31:8] target_data;
    logic [27:0] found;
    logic [RESULT_BITS-1:0] result;
    logic target_valid, target_ready, finished;
    logic [1:0] unused_room;

    stream_fifo #(
        .WIDTH(24),
        .DEPTH(QUEUE_DEPTH)
    ) targets (
        .clk,
        .rst(core_rst),
        .s_axis_tdata(event_addresses[head]),
        .s_axis_tvalid(submit),
        .s_axis_tready(unused_room[0]),
        .m_axis_tdata(target_data),
        .m_axis_tvalid(target_valid),
        .m_axis_tready(target_ready)
    );

    event_writer #(
        .AXI_DATA_WIDTH(AXI_DATA_WIDTH)
    ) writer (
        .rst(core_rst),
        .capacity(capacities[head]),
        .busy(heads_writing[head]),
        .error(write_errors[head]),
        .s_address_axis_tdata(target_data),
        .s_address_axis_tvalid(target_valid),
        .s_address_axis_tready(target_ready),
        .s_events_axis_tdata(s_events_axis_tdata[head*128+:128]),
        .s_events_axis_tlast(s_events_axis_tlast[head]),
        .s_events_axis_tvalid(s_events_axis_tvalid[head]),
        .s_events_axis_tready(s_events_axis_tready[head]),
        .m_axi_awaddr(s_axi_awaddr[head]),
        .m_axi_awlen(s_axi_awlen[head]),
        .m_axi_awvalid(s_axi_awvalid[head]),
        .m_axi_awready(s_axi_awready[head]),
        .m_axi_wdata(s_axi_wdata[head]),
        .m_axi_wlast(s_axi_wlast[head]),
        .m_axi_wvalid(s_axi_wvalid[head]),
        .m_axi_wready(s_axi_wready[head]),
        .m_axi_bvalid(s_axi_bvalid[head]),
        .m_axi_bready(s_axi_bready[head]),
        .*
    );

    stream_fifo #(
        .WIDTH(RESULT_BITS),
        .DEPTH(QUEUE_DEPTH)
    ) results (
        .clk,
        .rst(core_rst),
        .s_axis_tdata(RESULT_BITS'({cycles, found})),
        .s_axis_tvalid(finished),
        .s_axis_tready(unused_room[1]),
        .m_axis_tdata(result),
        .m_axis_tvalid(result_valid[head]),
        .m_axis_tready(result_ready && &result_valid)
    );
    assign result_found[head] = result[27:0];
    if (head == HEADS - 1) begin : last
      assign result_cycle = result[59:28];
    end

`ifndef SYNTHESIS
    targets_never_overflow: assert property (@(posedge clk) disable iff (core_rst)
        targets.s_axis_tvalid |-> targets.s_axis_tready);
    results_never_overflow: assert property (@(posedge clk) disable iff (core_rst)
        results.s_axis_tvalid |-> results.s_axis_tready);
`endif
  end

  if (HEADS > 1) begin : shared
    write_arbiter #(.AXI_DATA_WIDTH(AXI_DATA_WIDTH)) arbiter (.rst(core_rst), .*);
  end else begin : direct
    assign {m_axi_awaddr, m_axi_awlen, m_axi_awvalid} = {s_axi_awaddr, s_axi_awlen, s_axi_awvalid};
    assign {m_axi_wdata, m_axi_wlast, m_axi_wvalid} = {s_axi_wdata, s_axi_wlast, s_axi_wvalid};
    assign {s_axi_awready, s_axi_wready, s_axi_bvalid} = {m_axi_awready, m_axi_wready, m_axi_bvalid};
  end

`ifndef SYNTHESIS
  sources_never_overflow: assert property (@(posedge clk) disable iff (core_rst)
      sources.s_axis_tvalid |-> sources.s_axis_tready);
`endif
endmodule
