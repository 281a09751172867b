<?xml version="1.0"?>
<!DOCTYPE note [<!ELEMENT note (to, b:body)><!ELEMENT to (#PCDATA)><!ELEMENT b:body ANY><!ATTLIST note xmlns:b CDATA #IMPLIED><!ENTITY me "Ann">]>
<note xmlns:b="urn:b"><to>&me;</to><b:body>Hello</b:body></note>
