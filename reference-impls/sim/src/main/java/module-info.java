/** The real controller and agents on a virtual clock, with faults on demand. */
@org.jspecify.annotations.NullMarked
module dev.muster.sim {
  requires static transitive org.jspecify;
  requires transitive dev.muster.api;
  requires transitive dev.muster.spi.proctrack;
  requires transitive dev.muster.spi.features;
  requires dev.muster.core;
  requires org.slf4j;

  exports dev.muster.sim;
  exports dev.muster.sim.replay;
  exports dev.muster.sim.faults to
      dev.muster.cli;
  exports dev.muster.sim.logging to
      org.slf4j;
}
