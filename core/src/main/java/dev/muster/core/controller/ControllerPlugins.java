package dev.muster.core.controller;

import dev.muster.api.spi.Admission;
import dev.muster.api.spi.Power;
import dev.muster.spi.features.FeatureRules;
import org.jspecify.annotations.Nullable;

/** What a host has given its controller. */
public record ControllerPlugins(
    @Nullable Admission admission, FeatureRules features, @Nullable Power power) {}
