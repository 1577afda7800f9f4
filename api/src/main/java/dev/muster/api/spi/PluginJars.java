package dev.muster.api.spi;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.module.InvalidModuleDescriptorException;
import java.lang.module.ModuleDescriptor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;

/** Lists a directory's jars, and refuses those that a class loader would pass over in silence. */
final class PluginJars {
  private static final int MAX_JARS = 1000;
  private static final String SERVICES = "META-INF/services/" + Plugin.class.getName();

  private PluginJars() {}

  static List<Path> in(Path directory) {
    if (!Files.isDirectory(directory)) {
      throw new IllegalArgumentException(
          directory + (Files.exists(directory) ? " is not a directory" : " does not exist"));
    }
    List<Path> jars;
    try (Stream<Path> files = Files.list(directory)) {
      jars = files.filter(PluginJars::isNamedAsJar).limit(MAX_JARS + 1).sorted().toList();
    } catch (IOException | UncheckedIOException e) {
      throw new IllegalArgumentException("cannot list " + directory + ": " + e, e);
    }
    if (jars.size() > MAX_JARS) {
      throw new IllegalArgumentException(
          directory + " has more than the limit of " + MAX_JARS + " jars");
    }
    jars.forEach(PluginJars::check);
    return jars;
  }

  /** Hidden files are those of editors and of copies that are under way. */
  private static boolean isNamedAsJar(Path file) {
    String name = String.valueOf(file.getFileName()).toLowerCase(Locale.ROOT);
    return name.endsWith(".jar") && !name.startsWith(".");
  }

  private static void check(Path file) {
    if (!Files.isRegularFile(file)) {
      throw new IllegalArgumentException(file + " is not a file");
    }
    try (JarFile jar = new JarFile(file.toFile())) {
      if (jar.getEntry(SERVICES) == null && providesAsModule(jar)) {
        throw new IllegalArgumentException(
            file + " is not loaded as a module, so it must list its plugins in " + SERVICES);
      }
    } catch (IOException e) {
      throw new IllegalArgumentException(file + " cannot be read as a jar: " + e.getMessage(), e);
    }
  }

  private static boolean providesAsModule(JarFile jar) throws IOException {
    ZipEntry descriptor = jar.getEntry("module-info.class");
    if (descriptor == null) {
      return false;
    }
    try (InputStream in = jar.getInputStream(descriptor)) {
      return ModuleDescriptor.read(in).provides().stream()
          .anyMatch(provides -> provides.service().equals(Plugin.class.getName()));
    } catch (InvalidModuleDescriptorException e) {
      return false; // A library's, perhaps for a later Java. Nothing else will read it.
    }
  }
}
