/** Contract tests that a plugin's author extends. */
@org.jspecify.annotations.NullMarked
module dev.muster.testkit {
  requires transitive dev.muster.api;
  requires transitive dev.muster.spi.features;
  requires transitive dev.muster.spi.proctrack;
  requires transitive org.junit.jupiter.api;

  exports dev.muster.testkit;

  opens dev.muster.testkit to
      org.junit.platform.commons;
}
