// Defines the conditioner's number formats. Its Python reference is host/inference/reference/conditioner.py.
//
// Levels and spreads are in eighths of a count. A spread is the measure of noise: the distance from the sky that
// 12 of 32 pixels exceed. A segment is a run of SEGMENT columns that share one spread.
package conditioner_pkg;
  localparam int EXCESS_BITS = 22;  // Bits in a pixel minus its column's level, which is signed
  localparam int LEVEL_BITS = 21;  // Bits in a column's level, which is signed
  localparam int LEVEL_FRACTION = 4;  // Further fraction bits that the level's tracker keeps
  localparam int SPREAD_BITS = 17;  // Bits in a spread
  localparam int OCTAVE_BITS = 11;  // Fraction bits in a tracked logarithm

  // This is the noise of one segment of a strip.
  typedef struct packed {
    logic [7:0] log;  // The spread's logarithm, in 1/16 octave above half a count
    logic [SPREAD_BITS-1:0] spread;
  } noise_t;

  // This is the tracker's state for one segment. The last three fields follow from the others.
  typedef struct packed {
    logic [OCTAVE_BITS+3:0] log_spread;  // The spread's logarithm, in octaves above half a count
    logic [8:0] age;  // Rows that the tracker has learnt from
    logic signed [SPREAD_BITS+1:0] drift;  // A move of every column's level, which follows a sloping sky
    logic [2:0] stage;  // Rises by 1 each time that the age doubles, and shortens the steps
    logic [SPREAD_BITS-1:0] spread;
    logic [SPREAD_BITS:0] reach;  // 3 spreads; a pixel further above its column's level is not sky
    logic [SPREAD_BITS+2:0] step;  // How far one pixel moves its column's level
  } segment_t;
endpackage
