// The words of GNU C++ that the compiler lacks when it keeps to the standard.
#define typeof __typeof__
