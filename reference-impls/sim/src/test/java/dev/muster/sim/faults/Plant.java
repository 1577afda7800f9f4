package dev.muster.sim.faults;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Marks a story that breaks one check of the fault simulator when its plant is in, and none when it
 * is left out. {@link PlantedViolationsTest} tells it both ways.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
@interface Plant {
  /** The whole message of the violation, in which {@code *} stands for any text. */
  String value();
}
