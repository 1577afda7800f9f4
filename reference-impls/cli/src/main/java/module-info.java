/** The {@code muster} command: a complete host application. */
@org.jspecify.annotations.NullMarked
module dev.muster.cli {
  requires com.fasterxml.jackson.core;
  requires dev.muster.core;
  requires dev.muster.jdbc;
  requires dev.muster.local;
  requires dev.muster.netty;
  requires org.slf4j;
  requires dev.muster.sim;
  requires dev.muster.slurm;
  requires info.picocli;
  requires jdk.unsupported;

  opens dev.muster.cli to
      info.picocli;
  opens dev.muster.cli.check to
      info.picocli;
  opens dev.muster.cli.cert to
      info.picocli;
  opens dev.muster.cli.client to
      info.picocli;
  opens dev.muster.cli.daemon to
      info.picocli;
  opens dev.muster.cli.job to
      info.picocli;
  opens dev.muster.cli.site to
      info.picocli;
  opens dev.muster.cli.up to
      info.picocli;
  opens dev.muster.cli.run to
      info.picocli;
  opens dev.muster.cli.sim to
      info.picocli;
}
