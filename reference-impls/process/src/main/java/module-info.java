/**
 * The process runtime: it starts, contains, signals and reaps processes. It has no API of its own.
 * Hosts reach it through the trackers and the spool of {@code dev.muster.local}.
 */
@org.jspecify.annotations.NullMarked
module dev.muster.process {
  requires transitive dev.muster.api;
  requires transitive dev.muster.spi.proctrack;
  requires com.sun.jna;
  requires org.slf4j;

  exports dev.muster.process.container to
      dev.muster.local;
  exports dev.muster.process.keeper to
      dev.muster.local;
  exports dev.muster.process.keeper.detached to
      dev.muster.local;
  exports dev.muster.process.launch to
      dev.muster.local;
  exports dev.muster.process.linux to
      dev.muster.local;
  exports dev.muster.process.portable to
      dev.muster.local;
  exports dev.muster.process.procfs to
      dev.muster.local;
  exports dev.muster.process.spool to
      dev.muster.local;
  exports dev.muster.process.threads to
      dev.muster.local;
}
