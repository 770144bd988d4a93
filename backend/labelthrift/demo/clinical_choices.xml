<View>
  <Text name="text" value="$text"/>
  <Header size="5" value="Which specialty is this about?"/>
  <Choices name="specialty" toName="text" choice="single-radio" required="true">
    <Choice value="cardiac"/>
    <Choice value="respiratory"/>
    <Choice value="digestive"/>
    <Choice value="neurological"/>
    <Choice value="renal or endocrine"/>
    <Choice value="infection"/>
    <Choice value="cancer or blood"/>
    <Choice value="bones and joints"/>
  </Choices>
</View>
