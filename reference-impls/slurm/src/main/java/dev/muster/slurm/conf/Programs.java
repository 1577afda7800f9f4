package dev.muster.slurm.conf;

import dev.muster.slurm.conf.ConfLines.Pair;
import dev.muster.slurm.text.OsPaths;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The programs that a configuration names, and where it first names each. */
final class Programs {
  /** Its group is the directory before the first wildcard. */
  private static final Pattern GLOB = Pattern.compile("([^*?\\[]*/)[^/*?\\[]*+[*?\\[]");

  private final Path directory;
  private final Set<String> relativeFiles;
  private final Map<String, Pair> places = new LinkedHashMap<>();

  Programs(Path directory, Set<String> relativeFiles) {
    this.relativeFiles = relativeFiles;
    this.directory = directory;
  }

  /** Notes the program that a pair names, and gives its absolute path. */
  String add(String path, Pair place) {
    String program = OsPaths.text(OsPaths.resolve(directory, path));
    places.putIfAbsent(program, place);
    if (!path.startsWith("/")) {
      relativeFiles.add(path);
    }
    return program;
  }

  /** Why some of these programs could not run on this machine now. */
  List<String> faults(Set<String> inUse) {
    List<String> faults = new ArrayList<>();
    places.forEach(
        (program, pair) -> {
          if (inUse.contains(program)) {
            fault(program).ifPresent(fault -> faults.add(pair.place() + pair.key() + ": " + fault));
          }
        });
    return faults;
  }

  private Optional<String> fault(String program) {
    Matcher glob = GLOB.matcher(program);
    boolean isGlob = glob.lookingAt();
    String name = isGlob ? glob.group(1) : program;
    Path file = OsPaths.resolve(directory, name);
    if (Files.notExists(file)) {
      return Optional.of(name + " does not exist");
    }
    return isGlob || (Files.isRegularFile(file) && Files.isExecutable(file))
        ? Optional.empty()
        : Optional.of(name + " is not an executable file");
  }
}
