package dev.muster.cli;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.ClassTemplate;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Runs a class's tests once on each {@link Preset}, and gives each test a new {@link Story} in the
 * class's field of that type. {@code -Dpreset=daemons} or {@code embedded} runs only that half.
 * Where daemons take long, the class names only the embedded preset, and an empty subclass that is
 * tagged {@code slow} names the other.
 */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@ClassTemplate
@ExtendWith(Presets.class)
@interface OnPresets {
  Preset[] value() default {Preset.EMBEDDED, Preset.DAEMONS};
}
