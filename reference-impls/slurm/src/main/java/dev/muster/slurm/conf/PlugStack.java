package dev.muster.slurm.conf;

import dev.muster.slurm.text.OsPaths;
import dev.muster.slurm.text.TextFiles;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Looks in a {@code plugstack.conf} for SPANK plugins without which Slurm would run no job. */
final class PlugStack {
  private static final int MAX_MB = 1;

  private PlugStack() {}

  static void check(Path file, Findings findings) {
    check(file, findings, true);
  }

  private static void check(Path file, Findings findings, boolean followsIncludes) {
    String shownAs = OsPaths.text(file);
    List<String> lines = TextFiles.read(file, shownAs, MAX_MB).lines().toList();
    for (int i = 0; i < lines.size(); i++) {
      String[] words = lines.get(i).strip().split("\\s+", 3);
      if (words.length < 2) {
        continue;
      }
      if (words[0].equals("required")) {
        findings.fault(
            Keys.refusal(
                shownAs + ":" + (i + 1) + ": ",
                "required " + words[1],
                "no SPANK plugin would be loaded",
                "put what it does in TaskSetupPlugins or a Prolog, and remove the line"));
      } else if (words[0].equals("optional")) {
        findings.ignore("plugstack.conf");
      } else if (words[0].equals("include") && followsIncludes) {
        checkMatches(file.resolveSibling(words[1]), findings);
      }
    }
  }

  private static void checkMatches(Path glob, Findings findings) {
    Path directory = glob.getParent();
    if (directory == null || !Files.isDirectory(directory)) {
      return;
    }
    try (DirectoryStream<Path> files =
        Files.newDirectoryStream(directory, glob.getFileName().toString())) {
      files.forEach(file -> check(file, findings, false));
    } catch (IOException e) {
      findings.fault("cannot read " + OsPaths.text(directory) + ": " + OsPaths.cause(e));
    }
  }
}
