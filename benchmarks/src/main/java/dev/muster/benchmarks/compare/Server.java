package dev.muster.benchmarks.compare;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import com.google.common.io.Resources;
import com.google.common.util.concurrent.Uninterruptibles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;

/**
 * A throw-away server, run by a script in a directory of its own. The script prints the server's
 * address when it is ready, and stops it when its input ends, as it does if this JVM dies.
 */
final class Server implements AutoCloseable {
  private static final Duration STOP_TIMEOUT = Duration.ofSeconds(30);

  final Path directory;
  final String address;
  private final Process script;

  /** {@code wrapper} is the command, if any, that runs the script's shell. */
  Server(List<String> wrapper, String resource, String... arguments) throws IOException {
    // Other users must be able to reach it, which java.io.tmpdir does not promise.
    directory = Files.createTempDirectory(Path.of("/tmp"), "muster-peer");
    Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwxr-xr-x"));
    Path log = directory.resolve("log");
    List<String> command = new ArrayList<>(wrapper);
    String text = Resources.toString(Resources.getResource(Server.class, resource), UTF_8);
    command.addAll(List.of("bash", "-c", text, resource));
    command.addAll(List.of(arguments));
    script = Site.process(command, directory).redirectError(log.toFile()).start();
    String ready = script.inputReader(UTF_8).readLine();
    if (ready == null) {
      String said = Files.readString(log);
      close();
      throw new IOException(resource + " failed:\n" + said);
    }
    address = ready;
  }

  long pid() {
    return script.pid();
  }

  @Override
  public void close() throws IOException {
    script.getOutputStream().close();
    try {
      Uninterruptibles.getUninterruptibly(script.onExit(), STOP_TIMEOUT);
    } catch (ExecutionException | TimeoutException e) {
      script.destroyForcibly();
      throw new IOException("the server in " + directory + " did not stop", e);
    }
    MoreFiles.deleteRecursively(directory, RecursiveDeleteOption.ALLOW_INSECURE);
  }
}
