/** The controller and the node agent. */
@org.jspecify.annotations.NullMarked
module dev.muster.core {
  requires static transitive org.jspecify;
  requires com.google.common;
  requires org.slf4j;

  exports dev.muster.core.loop to
      dev.muster.benchmarks;
  exports dev.muster.core.tree to
      dev.muster.benchmarks;
  exports dev.muster.core.wire to
      dev.muster.benchmarks;
}
