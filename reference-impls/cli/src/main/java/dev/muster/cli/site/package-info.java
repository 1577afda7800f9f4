/** A site's configuration, as addresses, files and plugins. */
package dev.muster.cli.site;
