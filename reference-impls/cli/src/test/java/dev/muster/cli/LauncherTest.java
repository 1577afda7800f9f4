package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.Muster.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs a copy of {@code ./muster} in a checkout whose {@code mvn} and {@code java} only talk. */
class LauncherTest {
  /** Lays the launcher out as the archive does, with a {@code java} that dumps an empty file. */
  private static final String ARCHIVE =
      """
      mkdir -p 'un packed'/{bin,lib}; cp link 'un packed/bin/muster'; ln -sf 'un packed/bin/muster' link
      touch 'un packed/lib/muster-cli-1.jar'; export MUSTER_CACHE=$PWD/cache; unset SLURM_JOB_ID
      echo '; for last; do :; done; case $last in -XX:Shared*) touch "${last#*=}"; esac' >>bin/java
      """;

  @TempDir Path directory;

  @BeforeEach
  void makeCheckout() throws IOException {
    Path checkout = directory.resolve("check out");
    Files.createDirectories(checkout.resolve("core/src/main"));
    Files.createFile(checkout.resolve("pom.xml"));
    Files.copy(
        Muster.ROOT.resolve("muster"),
        checkout.resolve("muster"),
        StandardCopyOption.COPY_ATTRIBUTES);
    Files.createSymbolicLink(directory.resolve("link"), checkout.resolve("muster"));
    Path bin = Files.createDirectory(directory.resolve("bin"));
    Muster.script(
        bin.resolve("mvn"),
        """
        #!/bin/sh
        cat; echo noise; echo >>../builds
        [ ! -e ../broken ] || exit 1
        cd reference-impls/cli/target && mkdir launcher/lib && touch muster-cli-1.jar
        """);
    Muster.script(bin.resolve("java"), "#!/bin/sh\nprintf '%s\\n' \"pid $$\" \"$@\"; cat");
  }

  @Test
  void buildsOnceInSilenceAndThenBecomesJava() throws Exception {
    Result result =
        run(
            """
            ./link </dev/null >/dev/null &
            echo input | ./link run '' 'a b' >said & wait
            grep -c "^pid $!$" said; tail -6 said | sed 's|.*/launcher/||'; wc -l <builds
            touch -d '1 minute' 'check out/core/src/main'; ./link >/dev/null; wc -l <builds
            """);
    assertThat(result)
        .isEqualTo(new Result(0, "1\nlib/*\ndev.muster.cli.Main\nrun\n\na b\ninput\n1\n2\n", ""));
  }

  @Test
  void notesTheLimitOnOpenFilesBeforeTheJvmRaisesIt() throws Exception {
    assertThat(run("ulimit -S -n 500; ./link").out().lines())
        .contains("-Dmuster.callerOpenFiles=500");
  }

  @Test
  void aFailedBuildIsShownAndTriedAgain() throws Exception {
    Result result = run("touch broken; ./link; echo $?; rm broken; ./link | tail -1");
    assertThat(result.out()).isEqualTo("1\ndev.muster.cli.Main\n");
    assertThat(result.err()).startsWith("noise\nmuster: error: the build failed");
  }

  @Test
  void anArchiveSharesClassesAfreshWhenAJarOrTheJvmChanges() throws Exception {
    Result result =
        run(
            ARCHIVE
                + """
                shared() { ./link | grep -c SharedArchiveFile; }
                settle() {
                  until [ "$(ls cache | grep -c jsa.log)" = "$1" ]; do sleep 0.05; done
                  flock cache/classes.lock true
                }
                shared; settle 1; shared
                touch -d 2001-01-01 'un packed/lib/muster-cli-1.jar'; shared; settle 2; shared
                echo >>bin/java; shared; settle 3; shared
                """);
    assertThat(result).isEqualTo(new Result(0, "0\n1\n0\n1\n0\n1\n", ""));
  }

  @Test
  void aJobStartsNothingInTheBackground() throws Exception {
    Result result = run(ARCHIVE + "SLURM_JOB_ID=1 ./link | tail -1; [ ! -e cache ]");
    assertThat(result).isEqualTo(new Result(0, "dev.muster.cli.Main\n", ""));
  }

  @Test
  void aBrokenInstallationIsNamed() throws Exception {
    Result result =
        run(
            ARCHIVE
                + """
                cp link bin/copy; bin/copy
                printf '#!/bin/sh\\necho Unrecognized option; exit 1' >bin/java; ./link
                """);
    assertThat(result.status()).isEqualTo(1);
    assertThat(result.err())
        .containsSubsequence("do not copy it", "needs Java 17 or later", "Unrecognized option");
  }

  private Result run(String script) throws Exception {
    return Muster.runFromShell(directory, "export JAVA_HOME=$PWD PATH=$PWD/bin:$PATH\n" + script);
  }
}
