/** JMH benchmarks of the hot paths. */
@org.jspecify.annotations.NullMarked
module dev.muster.benchmarks {
  requires static org.jspecify;
  requires com.google.common;
  requires dev.muster.core;
  requires jmh.core;
  requires static jdk.management;
}
