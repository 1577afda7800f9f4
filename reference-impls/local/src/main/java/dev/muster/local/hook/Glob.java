package dev.muster.local.hook;

import dev.muster.process.launch.FileErrors;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/** Expands a path with a shell's wildcards in any of its parts. */
final class Glob {
  private static final int MAX_MATCHES = 1000;
  private static final Pattern WILDCARD = Pattern.compile("[*?\\[]");

  private Glob() {}

  /** The matches in reverse alphabetical order; a path with no wildcard is its own match. */
  static List<Path> expand(String glob) {
    Path pattern = Path.of(glob);
    if (!WILDCARD.matcher(glob).find()) {
      return List.of(pattern);
    }
    List<Path> matches = List.of(pattern.isAbsolute() ? pattern.getRoot() : Path.of(""));
    for (Path part : pattern) {
      List<Path> deeper = new ArrayList<>();
      for (Path directory : matches) {
        addMatches(directory, part.toString(), deeper);
      }
      matches = deeper;
    }
    if (matches.isEmpty()) {
      throw new HookFailure("no script matches " + glob);
    }
    return matches.stream().sorted(Comparator.reverseOrder()).toList();
  }

  private static void addMatches(Path directory, String part, List<Path> matches) {
    if (!WILDCARD.matcher(part).find()) {
      if (Files.exists(directory.resolve(part), LinkOption.NOFOLLOW_LINKS)) {
        matches.add(directory.resolve(part));
      }
      return;
    }
    if (!Files.isDirectory(directory)) {
      return;
    }
    // To the JDK braces are wildcards, and [^ is not a negation.
    String jdkGlob = part.replace("{", "\\{").replace("[^", "[!");
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(directory, jdkGlob)) {
      for (Path entry : entries) {
        if (part.startsWith(".") || !entry.getFileName().toString().startsWith(".")) {
          matches.add(entry);
        }
        if (matches.size() > MAX_MATCHES) {
          throw new HookFailure(
              directory.resolve(part) + " matches more than " + MAX_MATCHES + " files");
        }
      }
    } catch (IOException e) {
      throw new HookFailure("cannot list " + directory + ": " + FileErrors.describe(e));
    } catch (DirectoryIteratorException e) {
      throw new HookFailure("cannot list " + directory + ": " + e.getCause());
    } catch (PatternSyntaxException e) {
      throw new HookFailure(directory.resolve(part) + " is not a glob: " + e.getDescription());
    }
  }
}
