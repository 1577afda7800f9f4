/** Short programs that the docs quote and the build runs. */
@org.jspecify.annotations.NullMarked
module dev.muster.examples {
  requires dev.muster.core;
  requires dev.muster.jdbc;
  requires dev.muster.local;
  requires dev.muster.netty;
}
