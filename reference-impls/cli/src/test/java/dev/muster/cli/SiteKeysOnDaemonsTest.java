package dev.muster.cli;

import org.junit.jupiter.api.Tag;

/** Each story has a site of its own, and so starts its own daemons. */
@Tag("slow")
@OnPresets(Preset.DAEMONS)
class SiteKeysOnDaemonsTest extends SiteKeysTest {}
