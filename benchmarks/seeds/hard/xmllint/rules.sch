<schema xmlns="http://purl.oclc.org/dsdl/schematron"><pattern id="p"><rule context="*">
<assert test="count(@*) &lt; 3">Too many attributes on <name/></assert><report test="@id">Found <name path="."/></report>
</rule></pattern></schema>
