// Simulates a board: the accelerator, its memory, and the Arm core's register accesses.
//
// Usage: board STALL SEED. Each request on stdin is a line, "COMMAND A B C", and gets a line,
// "ok VALUE" or "error MESSAGE". Raw bytes follow a store's request and a load's reply.
// The clock runs only during register accesses. board.py is the other end.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "memory.h"
#include "verilated.h"

class Board {
 public:
  Board(VerilatedContext& context, double stall, unsigned seed) : top(&context), memory(top, stall, seed) {
    top.s_axil_awvalid = top.s_axil_wvalid = top.s_axil_arvalid = 0;
    top.s_axil_bready = top.s_axil_rready = 1;
    top.m_axi_bid = top.m_axi_rid = 0;
    memory.drive(now);
    // Assertions are off until the reset has reached every register, as registers start at random.
    context.assertOn(false);
    top.rst = 1;
    for (int edge = 0; edge < 2 * RESET_CLOCKS; ++edge) {
      top.clk = edge % 2;
      top.eval();
    }
    top.rst = 0;
    context.assertOn(true);
  }

  uint32_t read(uint32_t offset) {
    top.s_axil_araddr = offset;
    top.s_axil_arvalid = 1;
    finish_access();
    return read_data;
  }

  void write(uint32_t offset, uint32_t value) {
    top.s_axil_awaddr = offset;
    top.s_axil_wdata = value;
    top.s_axil_wstrb = 0xf;
    top.s_axil_awvalid = top.s_axil_wvalid = 1;
    finish_access();
  }

  uint32_t poll(uint32_t offset, uint32_t mask, uint32_t cycles) {
    const uint64_t deadline = now + cycles;
    while (!(read(offset) & mask) && now < deadline) {}
    return read_data;
  }

  Vboard top;
  Memory memory;

 private:
  static constexpr int RESET_CLOCKS = 16, ACCESS_CLOCKS = 1000;

  void finish_access() {
    for (int clocks = 0; clocks < ACCESS_CLOCKS; ++clocks)
      if (tick()) return;
    throw std::runtime_error("the register port does not answer");
  }

  // Runs one clock, and tells whether it ended a register access.
  bool tick() {
    memory.drive(now);
    top.clk = 0;
    top.eval();
    memory.sample(now++);
    const bool awready = top.s_axil_awready, wready = top.s_axil_wready, arready = top.s_axil_arready;
    const bool answered = top.s_axil_rvalid || top.s_axil_bvalid;
    read_data = top.s_axil_rdata;
    top.clk = 1;
    top.eval();
    top.s_axil_awvalid &= !awready;
    top.s_axil_wvalid &= !wready;
    top.s_axil_arvalid &= !arready;
    return answered;
  }

  uint64_t now = 0;
  uint32_t read_data = 0;
};

static void serve(Board& board, FILE* replies) {
  char line[128], name[16];
  unsigned a, b, c;
  while (std::fgets(line, sizeof line, stdin) && std::sscanf(line, "%15s %u %u %u", name, &a, &b, &c) == 4) {
    const std::string command = name;
    uint32_t value = 0;
    const uint8_t* loaded = nullptr;
    if (command == "read") value = board.read(a);
    else if (command == "write") board.write(a, b);
    else if (command == "poll") value = board.poll(a, b, c);
    else if (command == "allocate") value = board.memory.allocate(a);
    else if (command == "store") value = std::fread(board.memory.at(a, b), 1, b, stdin);
    else if (command == "load") loaded = board.memory.at(a, b);
    else if (command == "fault") board.memory.fault = Memory::Fault(a);
    else throw std::runtime_error("unknown command " + command);
    std::fprintf(replies, "ok %u\n", value);
    if (loaded) std::fwrite(loaded, 1, b, replies);
    std::fflush(replies);
  }
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  // What the design prints goes to stderr, not into the replies.
  FILE* replies = fdopen(dup(STDOUT_FILENO), "w");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  const unsigned seed = std::atoi(argv[2]) + 1;  // To Verilator, 0 means "unseeded".
  VerilatedContext context;
  context.threads(1);
  // Registers start at random, so that a missing reset causes a failure.
  context.randReset(2);
  context.randSeed(seed);
  try {
    Board board(context, std::atof(argv[1]), seed);
    serve(board, replies);
  } catch (const std::runtime_error& error) {
    std::fprintf(replies, "error %s\n", error.what());
    return 1;
  }
}
