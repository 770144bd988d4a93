<View>
  <Relations>
    <Relation value="concerns"/>
  </Relations>
  <Header size="5" value="Link each problem to the tests and treatments that concern it: click one span, press Alt+R, and click the other."/>
  <Labels name="entities" toName="text">
    <Label value="problem" background="#d55e00"/>
    <Label value="treatment" background="#0072b2"/>
    <Label value="test" background="#009e73"/>
  </Labels>
  <View style="padding-top: 2em; line-height: 4">
    <Text name="text" value="$text" granularity="word"/>
  </View>
</View>
